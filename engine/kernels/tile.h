#pragma once

#include <cstddef>
#include <cstdint>

// The kernels' vocabulary. Activations are channels-last. A *cell* is the unit of work: one pixel, or
// a few neighbours where the channels are too few to fill a vector. A *column* is 16 of a cell's
// values, its *lanes*. Kernels take one pointer for each cell, so they compute any set of cells.
namespace spotter::engine {

constexpr int kLanes = 16;
constexpr int kMaxCells = 384;  // in one call
constexpr int kMaxColumns = 4;  // in one call
constexpr int kSpareCells = 8;  // a list of cells repeats its last pointer this many times

// How a layer's results are kept: f32, bf16, u8, or one bit that is set for a value above zero.
enum class Storage { floats, halves, bytes, bits };

constexpr int column_bytes(Storage storage) {
  return storage == Storage::bits ? kLanes / 8 : 4 * kLanes >> static_cast<int>(storage);
}

struct alignas(64) CellList {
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
  using Column = float[(kMaxCells + kSpareCells + 1) * kLanes];
  alignas(64) Column columns[kMaxColumns];
};

}  // namespace spotter::engine
