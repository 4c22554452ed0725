#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/decode/decoder.h"

// What decoders check at load.
namespace spotter::pipeline {

// Throws an Error that sets the model's outputs against those that the decoder needs.
[[noreturn]] void refuse_outputs(const DecoderSetup& setup, std::string_view needed);

// The labels, which must number `count`, or else the classes' numbers.
std::vector<std::string> class_names(const DecoderSetup& setup, int count);

struct Matrix {
  int rows = 0;
  int columns = 0;
};

// An output of the shape [1, rows, columns] or [rows, columns]. Any other is refused with `needed`.
Matrix matrix_of(const DecoderSetup& setup, size_t output, std::string_view needed);
// The same for a model that must have just one output.
Matrix sole_matrix(const DecoderSetup& setup, std::string_view needed);

// The cells that cover the input at one stride, row by row.
struct Grid {
  Grid(const DecoderSetup& setup, int stride);

  int cells() const { return columns * rows; }
  // The top left corner of a cell, in pixels.
  Point corner(int cell) const {
    const int row = cell / columns;
    return {static_cast<float>(cell % columns * stride), static_cast<float>(row * stride)};
  }

  int stride;
  int columns;
  int rows;
};

// Grids whose cells, one grid after the other, number `cells`.
std::vector<Grid> stacked_grids(const DecoderSetup& setup, int cells);

// For models with outputs of their own at each stride: a grid, and the outputs with a row for each cell.
struct Level {
  Grid grid;
  std::vector<size_t> outputs;
};
std::vector<Level> levels_of(const DecoderSetup& setup, size_t outputs_each, std::string_view needed);

}  // namespace spotter::pipeline
