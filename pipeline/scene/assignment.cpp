#include "pipeline/scene/assignment.h"

#include <algorithm>
#include <limits>

namespace spotter::pipeline {

std::span<const int> Assignment::solve(std::span<const float> gains, int rows, int columns) {
  // Spare columns of no gain give every row a place. One more is where each search starts.
  const int places = std::max(rows, columns) + 1;
  row_price_.assign(rows, 0);
  column_price_.assign(places, 0);
  row_of_.assign(places, kNone);
  came_from_.resize(places);
  for (int row = 0; row < rows; ++row) {
    const auto own = gains.subspan(static_cast<size_t>(row) * columns, columns);
    if (std::ranges::any_of(own, [](float gain) { return gain > 0; })) add_row(gains, row, columns);
  }
  for (int column = 0; column < columns; ++column) {
    if (row_of_[column] != kNone && gains[row_of_[column] * columns + column] <= 0) row_of_[column] = kNone;
  }
  return std::span(row_of_).first(columns);
}

// Finds the cheapest chain of exchanges that ends in a free column. Prices keep each step's cost above zero.
void Assignment::add_row(std::span<const float> gains, int row, int columns) {
  const int start = static_cast<int>(row_of_.size()) - 1;
  slack_.assign(start + 1, std::numeric_limits<float>::infinity());
  visited_.assign(start + 1, 0);
  row_of_[start] = row;
  int current = start;
  while (row_of_[current] != kNone) {
    visited_[current] = 1;
    const int holder = row_of_[current];
    int nearest = kNone;
    for (int column = 0; column < start; ++column) {
      if (visited_[column]) continue;
      const float gain = column < columns ? gains[holder * columns + column] : 0;
      const float cost = -gain - row_price_[holder] - column_price_[column];
      if (cost < slack_[column]) {
        slack_[column] = cost;
        came_from_[column] = current;
      }
      if (nearest == kNone || slack_[column] < slack_[nearest]) nearest = column;
    }
    const float step = slack_[nearest];
    for (int column = 0; column <= start; ++column) {
      if (visited_[column]) {
        row_price_[row_of_[column]] += step;
        column_price_[column] -= step;
      } else {
        slack_[column] -= step;
      }
    }
    current = nearest;
  }
  for (; current != start; current = came_from_[current]) row_of_[current] = row_of_[came_from_[current]];
}

}  // namespace spotter::pipeline
