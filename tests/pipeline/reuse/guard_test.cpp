#include "pipeline/reuse/guard.h"

#include <gtest/gtest.h>

#include "tests/pipeline/reuse/candidates.h"

namespace spotter::pipeline {
namespace {

// Of 16 by 16 blocks.
class GuardTest : public ::testing::Test {
 protected:
  GuardTest() { stand_still(100); }

  // Begins a frame on which these blocks of the sixth row moved.
  double move(int first, int end) {
    engine::Mask moved(16, 16);
    moved.set(5, 6, first, end);
    return guard_.watch_motion(moved);
  }
  void stand_still(int frames) {
    for (int i = 0; i < frames; ++i) move(0, 0);
  }
  bool score(const Label& label) { return guard_.watch_scores({&label, 1}, published_from(0.5f), 0.05f); }
  bool is_exact_at(int x) const {
    return std::ranges::any_of(guard_.regions(), [&](const engine::Region& region) {
      return region.left <= x && x < region.right && region.top <= 88 && 88 < region.bottom;
    });
  }

  Guard guard_{256, 256};
};

TEST_F(GuardTest, NewMotionIsExactWithItsSurroundingsForAFewFrames) {
  EXPECT_DOUBLE_EQ(move(4, 5), 1.0 / 256);
  stand_still(2);
  EXPECT_TRUE(is_exact_at(48));
  EXPECT_TRUE(is_exact_at(95));
  EXPECT_FALSE(is_exact_at(96));
  stand_still(2);
  EXPECT_TRUE(guard_.regions().empty());
}

TEST_F(GuardTest, LastingMotionIsNotNewButMotionElsewhereOrLaterIs) {
  for (int x = 0; x < 8; ++x) move(x, x + 1);
  EXPECT_TRUE(guard_.regions().empty());
  move(12, 13);
  EXPECT_TRUE(is_exact_at(200));
  stand_still(30);
  move(7, 8);
  EXPECT_TRUE(is_exact_at(120));
}

TEST_F(GuardTest, AFadeIsExactOnceItAddsUpButNoiseAndExposureAreNot) {
  std::vector<std::uint8_t> pixels(256 * 256);
  const auto show = [&](int fade, int noise) {
    for (int i = 0; i < std::ssize(pixels); ++i)
      pixels[i] = 100 + 4 * fade + (i % 256 < 16 ? fade : 0) + (i % 2 == 0 ? noise : -noise);
    stand_still(1);
    guard_.watch_drift({pixels.data(), 256, 256, 1, 256});
  };
  show(0, 0);
  for (const int fade : {1, 2}) {
    show(fade, 9);
    EXPECT_TRUE(guard_.regions().empty());
  }
  show(3, 9);
  EXPECT_TRUE(is_exact_at(8));
  EXPECT_FALSE(is_exact_at(100));
}

TEST_F(GuardTest, AScoreNearTheThresholdIsExactOnThisFrameAndTheNext) {
  EXPECT_FALSE(score(candidate(0.9f)));
  EXPECT_FALSE(score(candidate(0.3f)));
  for (const float confidence : {0.47f, 0.53f}) {
    EXPECT_TRUE(score(candidate(confidence, 100)));
    stand_still(1);
    EXPECT_TRUE(is_exact_at(110));
    EXPECT_FALSE(score(candidate(confidence, 104))) << "the region needs no second run";
    score(candidate(0.9f, 104));
    stand_still(1);
    EXPECT_TRUE(guard_.regions().empty());
  }
}

TEST_F(GuardTest, CandidatesGetNearRegionsAndAStrongNewOneASecondRun) {
  const auto see = [&](const Label& label) {
    return guard_.watch_candidates({&label, 1}, published_from(0.25f));
  };
  EXPECT_FALSE(see(candidate(0.15f, 20)));
  ASSERT_EQ(guard_.near_regions().size(), 1);
  EXPECT_EQ(guard_.near_regions()[0].left, 4);
  EXPECT_FALSE(see(candidate(0.9f, 30)));
  EXPECT_TRUE(see(candidate(0.9f, 200)));
  EXPECT_EQ(guard_.near_regions().size(), 1);
}

TEST_F(GuardTest, AClassifiersDoubtIsAboutTheWholePicture) {
  EXPECT_TRUE(score({.class_index = 0, .confidence = 0.5f}));
  EXPECT_TRUE(is_exact_at(0));
  EXPECT_TRUE(is_exact_at(255));
}

}  // namespace
}  // namespace spotter::pipeline
