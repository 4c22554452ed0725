#include "calibration/metrics/agreement.h"

#include <gtest/gtest.h>

#include <random>

namespace spotter::calibration {
namespace {

constexpr Box kHere{10, 10, 20, 20};
constexpr Box kThere{50, 50, 20, 20};

ClassComparison compared(const std::vector<Finding>& reference, const std::vector<Finding>& candidate,
                         float threshold = 0.5f, Task task = Task::detect) {
  return sum_of_classes(compare_frame(task, reference, candidate, {{threshold}, {"person", "car"}}));
}

TEST(Agreement, NeedsAPartnerOfTheSameClassInTheSamePlace) {
  EXPECT_EQ(compared({{0, 0.9f, kHere}}, {{0, 0.3f, kHere}}).plain, (Matches{1, 0, 0}));
  EXPECT_EQ(compared({{0, 0.9f, kHere}}, {{0, 0.2f, kHere}}).plain, (Matches{0, 1, 0}));
  EXPECT_EQ(compared({{0, 0.9f, kHere}}, {{1, 0.9f, kHere}}).plain, (Matches{0, 1, 1}));
  EXPECT_EQ(compared({{0, 0.9f, kHere}}, {{0, 0.9f, kThere}}).plain, (Matches{0, 1, 1}));
}

TEST(Agreement, ALostAlertIsAPublishedDisagreementOnly) {
  const ClassComparison lost = compared({{0, 0.85f, kHere}}, {{0, 0.55f, kHere}}, 0.8f);
  EXPECT_EQ(lost.plain, (Matches{2, 0, 0}));
  EXPECT_EQ(lost.published, (Matches{0, 1, 0}));
  EXPECT_EQ(compared({{0, 0.81f, kHere}}, {{0, 0.78f, kHere}}, 0.8f).published, (Matches{1, 0, 0}));
}

TEST(Agreement, ScoreErrorCountsALostDetectionWhole) {
  const Ratio error = compared({{0, 0.8f, kHere}, {1, 0.6f, kThere}}, {{0, 0.7f, kHere}}).score_error;
  EXPECT_NEAR(error.part / error.whole, (0.1 + 0.6) / 2, 1e-6);
}

TEST(Agreement, ClassifiersGoByTheirTopClass) {
  const ClassComparison result =
      compared({{0, 0.7f}, {1, 0.3f}}, {{1, 0.6f}, {0, 0.4f}}, 0.5f, Task::classify);
  EXPECT_EQ(result.plain, (Matches{0, 1, 0}));
  EXPECT_NEAR(result.score_error.part, 0.3, 1e-6);
}

TEST(Agreement, EmptyFramesAreNoEvidence) {
  const Agreement agreement = summarize_agreement(std::vector<FrameComparison>(100), Sampling::consecutive);
  EXPECT_FALSE(agreement.agreement || agreement.published || agreement.score_error);
}

// The share of seeded series, each with a true share of 0.8, whose interval holds it.
double coverage(double chance_to_repeat, Sampling sampling) {
  constexpr int kSeries = 300;
  std::mt19937 random(1);
  const auto happens = [&](double chance) { return std::bernoulli_distribution(chance)(random); };
  int covered = 0;
  for (int series = 0; series < kSeries; ++series) {
    std::vector<Ratio> frames{{1.0 * happens(0.8), 1}};
    while (frames.size() < 300)
      frames.push_back(happens(chance_to_repeat) ? frames.back() : Ratio{1.0 * happens(0.8), 1});
    const Estimate estimate = estimate_share(frames, sampling).value_or(Estimate{});
    covered += estimate.low <= 0.8 && 0.8 <= estimate.high;
  }
  return 1.0 * covered / kSeries;
}

TEST(Intervals, HoldTheTruthAlsoWhenNeighboursAreAlike) {
  EXPECT_NEAR(coverage(0, Sampling::independent), 0.95, 0.03);
  EXPECT_LT(coverage(0.85, Sampling::independent), 0.6);
  EXPECT_GT(coverage(0.85, Sampling::consecutive), 0.9);
}

}  // namespace
}  // namespace spotter::calibration
