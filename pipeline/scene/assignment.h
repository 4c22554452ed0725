#pragma once

#include <span>
#include <vector>

namespace spotter::pipeline {

// Pairs rows with columns for the largest total gain, by the Hungarian method. It keeps its memory.
class Assignment {
 public:
  static constexpr int kNone = -1;

  // `gains` holds the rows one after another, and 0 where a pair is not allowed. Gives each column's row.
  std::span<const int> solve(std::span<const float> gains, int rows, int columns);

 private:
  void add_row(std::span<const float> gains, int row, int columns);

  std::vector<float> row_price_;
  std::vector<float> column_price_;
  std::vector<float> slack_;
  std::vector<int> row_of_;
  std::vector<int> came_from_;
  std::vector<char> visited_;
};

}  // namespace spotter::pipeline
