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

// A bit for each cell.
struct Commit {
  std::uint64_t different = 0;
  std::uint64_t taken = 0;
};

struct CellKernels {
  void (*list)(const Grid& grid, std::span<const Run> runs, CellList& cells);
  // For up to 64 cells of `size` bytes in a row: copies those in which a byte has moved by more than
  // `dead_band`.
  Commit (*commit)(const std::byte* fresh, std::byte* held, int cells, size_t size, int dead_band);
};

CellKernels cell_kernels(Isa isa);

}  // namespace spotter::engine
