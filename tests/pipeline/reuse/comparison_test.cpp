#include "pipeline/reuse/comparison.h"

#include <gtest/gtest.h>

#include "tests/pipeline/reuse/candidates.h"

namespace spotter::pipeline {
namespace {

Comparison compare(const std::vector<Label>& dense, const std::vector<Label>& reused,
                   float threshold = 0.5f) {
  Comparison comparison;
  comparison.add(dense, reused, published_from(threshold));
  return comparison;
}

TEST(Comparison, PairsScoresByPlace) {
  const Comparison result =
      compare({candidate(0.9f, 0), candidate(0.3f, 100)}, {candidate(0.8f, 2), candidate(0.34f, 100)});
  EXPECT_EQ(result.findings, 2);
  EXPECT_EQ(result.disagreements, 0);
  EXPECT_NEAR(result.error(), 0.07, 1e-6);
}

TEST(Comparison, ALostAnInventedOrARenamedObjectDisagrees) {
  Label renamed = candidate(0.9f);
  renamed.class_index = 1;
  EXPECT_EQ(compare({candidate(0.9f)}, {}).disagreements, 1);
  EXPECT_EQ(compare({}, {candidate(0.9f)}).disagreements, 1);
  EXPECT_EQ(compare({candidate(0.9f)}, {renamed}).disagreements, 2);
  EXPECT_EQ(compare({candidate(0.9f, 0)}, {candidate(0.9f, 20)}).disagreements, 2);
}

TEST(Comparison, GoesByTheUsersThresholdToo) {
  EXPECT_EQ(compare({candidate(0.9f)}, {candidate(0.6f)}, 0.5f).disagreements, 0);
  EXPECT_EQ(compare({candidate(0.9f)}, {candidate(0.6f)}, 0.7f).disagreements, 1);
  EXPECT_EQ(compare({candidate(0.22f)}, {}, 0.5f).disagreements, 0);
  EXPECT_EQ(compare({candidate(0.22f)}, {}, 0.1f).disagreements, 1);
}

TEST(Comparison, WeakCandidatesAddToTheErrorButCannotHideIt) {
  const std::vector dense{candidate(0.9f), candidate(0.2f, 100)};
  EXPECT_NEAR(compare(dense, {candidate(0.9f), candidate(0.16f, 100)}).error(), 0.02, 1e-6);
  EXPECT_NEAR(compare(dense, {candidate(0.8f), candidate(0.2f, 100)}).error(), 0.1, 1e-6);
}

}  // namespace
}  // namespace spotter::pipeline
