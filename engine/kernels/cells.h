#pragma once

#include <array>
#include <span>

#include "engine/kernels/isa.h"
#include "engine/kernels/tile.h"

namespace spotter::engine {

// Cell (y, x) lies at origin + (y * rows >> shift_y) * row_bytes + (x >> shift_x) * cell_bytes.
struct Grid {
  std::byte* origin;
  std::ptrdiff_t row_bytes;
  std::ptrdiff_t cell_bytes;
  int rows = 1;
  int shift_y = 0;
  int shift_x = 0;
};

// Limits on how far the bytes of a cell move: all together, and any one of them.
struct Slack {
  int near_sum = 0;
  int far_sum = 0;
  int one_byte = 0;
};

// A bit for each cell of a list, and a word to spare.
using CellBits = std::array<std::uint64_t, kMaxCells / 64 + 1>;

struct Moves {
  CellBits any;
  CellBits past_near;
  CellBits past_far;  // or one byte has moved too far
};

struct CellKernels {
  void (*list)(const Grid& grid, std::span<const Run> runs, CellList& cells);
  // These two take fresh cells that lie side by side, each of `size` bytes and no less than a column.
  void (*compare)(const std::byte* fresh, const CellList& held, int cells, size_t size, const Slack& slack,
                  Moves& moves);
  void (*take)(const std::byte* fresh, const CellList& held, const CellBits& taken, size_t size);
  // For each of `pixels` pixels, `size` bytes apart, the largest of its first `count` floats. NaN is not
  // large.
  void (*peaks)(const std::byte* from, int pixels, size_t size, int count, float* peaks);
};

CellKernels cell_kernels(Isa isa);

}  // namespace spotter::engine
