#pragma once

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

struct CellKernels {
  void (*list)(const Grid& grid, std::span<const Run> runs, CellList& cells);
  // For each cell, the largest difference between its `size` bytes in `fresh` and in `held`.
  void (*compare)(const CellList& fresh, const CellList& held, int cells, size_t size, std::uint8_t* largest);
};

CellKernels cell_kernels(Isa isa);

}  // namespace spotter::engine
