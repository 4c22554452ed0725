#pragma once

#include <span>

#include "engine/kernels/isa.h"
#include "engine/kernels/tile.h"

// Kernels in which each lane of the output depends on the same lane of the input. They take one
// column, `offset` bytes into each cell, whose elements are bytes or floats.
namespace spotter::engine {

enum class DepthwiseProduct {
  floats,
  bytes_as_floats,  // exact, since the sums stay below 2^24
  bytes,            // AVX-512 VNNI: a lane's weights for four rows lie side by side; the sums are int32
};

struct DepthwiseWindow {
  int height;
  int width;
  std::ptrdiff_t row_step;   // in bytes, between the window's rows
  std::ptrdiff_t tap_step;   // between its columns
  std::ptrdiff_t cell_step;  // between the windows of neighbouring cells
};

// Each column of `weights` has 64 bytes for each row (or four rows) and column of the window.
struct DepthwiseKernel {
  void (*run)(const DepthwiseWindow& window, const std::byte* weights, const CellList& cells,
              std::ptrdiff_t offset, std::span<const Run> runs, Tile::Column* sums);
  int columns;
};
// A kernel for as many of `columns` columns, which lie side by side, as it does well to take.
DepthwiseKernel depthwise_kernel(Isa isa, DepthwiseProduct product, const DepthwiseWindow& window,
                                 int columns);

// The sum over `taps`, which are offsets from the column. Bytes give int32 sums.
using WindowSumKernel = void (*)(std::span<const std::int32_t> taps, const CellList& cells,
                                 std::ptrdiff_t offset, int count, float* sums);
WindowSumKernel window_sum_kernel(Isa isa, bool bytes);

// Two neighbours along one axis, as offsets in bytes, and the share of the second.
struct Blend {
  std::int32_t first;
  std::int32_t second;
  float share;
};

// Bilinear interpolation of `xs.size()` cells of a row, from the column at `origin`.
using BlendKernel = void (*)(const std::byte* origin, const Blend& y, std::span<const Blend> xs, float* sums);
BlendKernel blend_kernel(Isa isa, bool bytes);

// The maximum over `taps` of `size` bytes, a whole number of columns, written straight to the output.
using WindowMaxKernel = void (*)(std::span<const std::int32_t> taps, const CellList& cells,
                                 std::ptrdiff_t offset, size_t size, int count, const CellList& outputs,
                                 size_t output_offset);
WindowMaxKernel window_max_kernel(Isa isa, bool bytes);

}  // namespace spotter::engine
