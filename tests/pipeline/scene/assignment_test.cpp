#include "pipeline/scene/assignment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace spotter::pipeline {
namespace {

float best_by_trying_all(std::span<const float> gains, int columns, unsigned used = 0) {
  if (gains.empty()) return 0;
  float best = best_by_trying_all(gains.subspan(columns), columns, used);
  for (int column = 0; column < columns; ++column) {
    if (used >> column & 1) continue;
    best = std::max(best,
                    gains[column] + best_by_trying_all(gains.subspan(columns), columns, used | 1u << column));
  }
  return best;
}

TEST(Assignment, FindsTheLargestTotalGain) {
  std::mt19937 random(7);
  Assignment assignment;
  for (int trial = 0; trial < 300; ++trial) {
    const int rows = static_cast<int>(random() % 6);
    const int columns = static_cast<int>(random() % 6);
    std::vector<float> gains(rows * columns);
    for (float& gain : gains) gain = random() % 2 ? 0 : static_cast<float>(random() % 10) / 10;
    const auto row_of = assignment.solve(gains, rows, columns);
    float total = 0;
    std::set<int> used;
    for (int column = 0; column < columns; ++column) {
      if (row_of[column] == Assignment::kNone) continue;
      EXPECT_TRUE(used.insert(row_of[column]).second);
      EXPECT_GT(gains[row_of[column] * columns + column], 0);
      total += gains[row_of[column] * columns + column];
    }
    EXPECT_NEAR(total, best_by_trying_all(gains, columns), 1e-4) << trial;
  }
}

}  // namespace
}  // namespace spotter::pipeline
