#pragma once

#include <cstddef>
#include <cstdint>

// The kernels' vocabulary. Activations are channels-last. A *cell* is the unit of work: one pixel, or
// a few neighbours where the channels are too few to fill a vector. A *column* is 16 of a cell's
// values, its *lanes*. Kernels take one pointer for each cell, so they compute any set of cells.
namespace spotter::engine {

constexpr int kLanes = 16;
constexpr int kMaxCells = 256;  // in one call
constexpr int kMaxColumns = 4;  // in one call
constexpr int kSpareCells = 8;  // a list of cells repeats its last pointer this many times

struct CellList {
  std::byte* at[kMaxCells + kSpareCells];
};

// Neighbouring cells of one row.
struct Run {
  int y;
  int x;
  int count;
};

// Sums on their way from a kernel to the output, as int32 or as float. They stay in the first-level cache.
struct Tile {
  // The odd length keeps the columns out of each other's cache sets.
  alignas(64) float columns[kMaxColumns][(kMaxCells + kSpareCells + 1) * kLanes];
};

}  // namespace spotter::engine
