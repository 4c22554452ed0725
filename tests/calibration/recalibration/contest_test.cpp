#include "calibration/recalibration/contest.h"

#include <gmock/gmock.h>

#include "calibration/recalibration/coverage.h"

namespace spotter::calibration {
namespace {

using ::testing::HasSubstr;

constexpr int kCar = 0;
constexpr int kPerson = 1;
const ContestRules kRules{.classes = {"car", "person"}};

Box place(int number) { return {20.0f * number, 0, 10, 10}; }

// Ten parked cars in each of 40 frames, and one person.
Predictions scene(float car_score, float person_score) {
  Predictions frames(40);
  for (size_t i = 0; i < frames.size(); ++i) {
    frames[i].index = i;
    for (int car = 0; car < 10; ++car) frames[i].findings.push_back({kCar, car_score, place(car)});
    if (person_score > 0) frames[i].findings.push_back({kPerson, person_score, place(10)});
  }
  return frames;
}

TEST(Contest, AcceptsABetterOrEqualCandidate) {
  EXPECT_EQ(judge_contest({scene(0.9f, 0.8f), scene(0.8f, 0.7f), scene(0.89f, 0.8f)}, kRules).objection, "");
  EXPECT_EQ(judge_contest({scene(0.9f, 0.8f), scene(0.8f, 0.7f), scene(0.8f, 0.7f)}, kRules).objection, "");
}

TEST(Contest, RefusesAHigherScoreError) {
  EXPECT_THAT(judge_contest({scene(0.9f, 0.8f), scene(0.89f, 0.8f), scene(0.88f, 0.8f)}, kRules).objection,
              HasSubstr("score error is higher by 0.009"));
}

TEST(Contest, BetterCarsDoNotHideALostPerson) {
  const ContestResult result = judge_contest({scene(0.9f, 0.8f), scene(0.7f, 0.8f), scene(0.9f, 0)}, kRules);
  EXPECT_LT(result.candidate.agreement.score_error->value, result.running.agreement.score_error->value);
  EXPECT_THAT(result.objection, HasSubstr("\"person\""));
}

TEST(Contest, GoesByTheStreamsThresholds) {
  const Contest contest{scene(0.9f, 0.85f), scene(0.85f, 0.85f), scene(0.9f, 0.55f)};
  ContestRules strict = kRules;
  strict.thresholds.per_class["person"] = 0.8f;
  EXPECT_EQ(judge_contest(contest, kRules).objection, "");
  EXPECT_THAT(judge_contest(contest, strict).objection, HasSubstr("\"person\""));
}

TEST(Contest, TheStepFromFloatMayCostALittle) {
  ContestRules rules = kRules;
  rules.leaving_float = true;
  EXPECT_EQ(judge_contest({scene(0.9f, 0.8f), scene(0.9f, 0.8f), scene(0.87f, 0.78f)}, rules).objection, "");
  EXPECT_NE(judge_contest({scene(0.9f, 0.8f), scene(0.9f, 0.8f), scene(0.87f, 0)}, rules).objection, "");
}

TEST(Contest, CorrectedLabelsOutrankTheReference) {
  // The reference misses the person.
  const auto labelled = [](Predictions frames) {
    for (Prediction& frame : frames) {
      frame.truths.emplace(1, Truth{kPerson, place(10)});
      for (int car = 0; car < 10; ++car) frame.truths->push_back({kCar, place(car)});
    }
    return frames;
  };
  const Predictions blind = labelled(scene(0.9f, 0));
  const Predictions seeing = labelled(scene(0.9f, 0.8f));
  EXPECT_EQ(judge_contest({blind, blind, seeing}, kRules).objection, "");
  EXPECT_THAT(judge_contest({blind, seeing, blind}, kRules).objection, HasSubstr("corrected labels"));
}

std::vector<CapturedFrame> captured_in(int band, int calibration, int accuracy) {
  std::vector<CapturedFrame> frames(calibration, {.set = CaptureSet::calibration, .band = band});
  frames.insert(frames.end(), accuracy, {.set = CaptureSet::accuracy, .band = band});
  return frames;
}

TEST(Coverage, ANoonCaptureDoesNotCoverTheNight) {
  const auto noon = captured_in(3, 50, 20);
  EXPECT_THAT(gap_in_coverage("gate", coverage_of(noon, {{0, 10}, {3, 90}})), HasSubstr("dark for 10%"));
  EXPECT_THAT(gap_in_coverage("gate", coverage_of(noon, {{2, 40}, {3, 60}})), HasSubstr("medium for 40%"));
  EXPECT_EQ(gap_in_coverage("gate", coverage_of(noon, {{0, 1}, {2, 10}, {3, 89}})), "");
}

TEST(Coverage, BothSetsMustBeLargeEnough) {
  EXPECT_THAT(too_few_frames("gate", coverage_of(captured_in(2, 50, 5), {})), HasSubstr("at least 12 and 6"));
  EXPECT_NE(too_few_frames("gate", coverage_of(captured_in(2, 11, 50), {})), "");
  EXPECT_EQ(too_few_frames("gate", coverage_of(captured_in(2, 12, 6), {})), "");
}

}  // namespace
}  // namespace spotter::calibration
