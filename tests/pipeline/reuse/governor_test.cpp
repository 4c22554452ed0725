#include "pipeline/reuse/governor.h"

#include <gtest/gtest.h>

namespace spotter::pipeline {
namespace {

// What each frame of a stream is like.
struct Footage {
  Sight sight;
  Comparison sample;
  double work = 0.3;
};

constexpr Sight kBusy{.candidates = true, .findings = true};
constexpr Footage kEmpty{};
constexpr Footage kClean{kBusy, {.findings = 6, .scores = 3, .score_change = 0.015}};
constexpr Footage kFragile{kBusy, {.findings = 2, .scores = 1, .score_change = 0.06}};
constexpr Comparison kLoss{.findings = 1, .disagreements = 1};

class GovernorTest : public ::testing::Test {
 protected:
  // Gives the mean work of a frame.
  double play(const Footage& footage, int frames) {
    double work = 0;
    for (int i = 0; i < frames; ++i) {
      if (band() == 0) {
        governor_.ran_dense(footage.sight);
        work += 1;
        continue;
      }
      governor_.ran_held(footage.work, footage.sight);
      work += footage.work;
      if (!governor_.wants_sample()) continue;
      governor_.sampled(footage.sample);
      work += 1;
    }
    return work / frames;
  }
  void earn(int wanted) {
    for (int i = 0; i < 200 && band() < wanted; ++i) play(kClean, 1);
    ASSERT_EQ(band(), wanted);
  }
  int band() const { return governor_.dead_band(); }

  Governor governor_;
};

TEST_F(GovernorTest, StartsDenseAndStaysSoOnAnEmptyScene) {
  EXPECT_EQ(play(kEmpty, 10000), 1);
  EXPECT_EQ(band(), 0);
}

TEST_F(GovernorTest, AnEmptySceneKeepsTheBandButDoesNotWidenIt) {
  earn(4);
  play(kEmpty, 10000);
  EXPECT_EQ(band(), 4);
}

TEST_F(GovernorTest, StopsWideningWhenLittleWorkIsLeft) {
  play({kClean.sight, kClean.sample, 0.02}, 2000);
  EXPECT_GT(band(), 0);
  EXPECT_LE(band(), 4);
}

TEST_F(GovernorTest, NarrowsAtTheFirstDisagreementAndIsSlowToReturn) {
  earn(6);
  governor_.sampled(kLoss);
  EXPECT_EQ(band(), 4);
  play(kClean, 100);
  EXPECT_EQ(band(), 4);
  earn(6);
}

TEST_F(GovernorTest, ScoresThatMoveTooMuchEndDenseThoughNothingIsLost) {
  earn(4);
  play(kFragile, 1000);
  EXPECT_GT(play(kFragile, 5000), 0.98);
}

TEST_F(GovernorTest, AFragileStreamReusesWorkOnlyWhileItIsEmpty) {
  play(kFragile, 120);
  ASSERT_EQ(band(), 0);
  EXPECT_LT(play(kEmpty, 1000), 0.35);
  EXPECT_EQ(band(), 3);
  governor_.ran_held(0.3, {.candidates = true});
  EXPECT_TRUE(governor_.wants_sample());
  EXPECT_EQ(band(), 0);
  governor_.sampled(kLoss);
  play(kEmpty, 1000);
  EXPECT_EQ(band(), 2);
}

TEST_F(GovernorTest, ANearMissIsCheckedOnItsThirdFrame) {
  earn(4);
  for (const bool wanted : {false, false, true}) {
    governor_.ran_held(0.3, {.candidates = true, .near_miss = true});
    EXPECT_EQ(governor_.wants_sample(), wanted);
  }
}

TEST_F(GovernorTest, EndlessNearMissesCostLittle) {
  EXPECT_LT(play({{true, true, true}, kClean.sample, 0.3}, 5000), 0.36);
}

TEST_F(GovernorTest, PausesWhileFindingsWouldBeRiskedForNothing) {
  play({kClean.sight, kClean.sample, 0.02}, 200);
  const int earned = band();
  play({kBusy, kClean.sample, 0.9}, 3);
  EXPECT_EQ(band(), 0);
  play(kClean, 16);
  EXPECT_EQ(band(), earned);
}

TEST_F(GovernorTest, AMovingCameraRestsAndIsTriedAgainWhenItStops) {
  const Footage moving{kBusy, kClean.sample, 1};
  EXPECT_LT(play(moving, 300), 1.05);
  EXPECT_EQ(band(), 0);
  EXPECT_LT(play(moving, 10000), 1.02);
  play(kClean, 500);
  EXPECT_GT(band(), 0);
}

TEST_F(GovernorTest, AChangeOfSceneStartsOver) {
  earn(8);
  governor_.scene_changed();
  EXPECT_EQ(play(kEmpty, 1000), 1);
  play(kClean, 2);
  EXPECT_EQ(band(), 2);
}

TEST_F(GovernorTest, AChangeOfLightNarrows) {
  earn(8);
  governor_.light_changed();
  EXPECT_EQ(band(), 3);
}

}  // namespace
}  // namespace spotter::pipeline
