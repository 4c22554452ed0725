#pragma once

#include <span>

#include "engine/kernels/isa.h"
#include "engine/kernels/tile.h"

namespace spotter::engine {

// How a group, four bytes of input, meets its weights.
enum class Product {
  floats,       // one float
  bytes,        // four u8 by four s8, with VNNI
  small_bytes,  // the same without VNNI: two neighbouring weights of one sign add up to 128 at most
  words,        // four u8 by four s16, exact on any CPU; bytes 0 and 2 have a vector, then 1 and 3
};

// The weights of up to kMaxColumns columns of a convolution or a matrix product.
struct DenseBlock {
  int columns;
  const std::byte* weights;     // for each group and column, 64 bytes (words: 128)
  const std::int32_t* offsets;  // of each group, from a cell of its source
  std::span<const int> groups;  // how many each source has
  const void* initial_sums;     // for each lane
  const std::byte* upcoming;    // weights to bring into the cache meanwhile
  size_t upcoming_bytes;
};

using DenseKernel = void (*)(const DenseBlock& block, const CellList* sources, int cells, Tile& sums);

DenseKernel dense_kernel(Isa isa, Product product);
// The most columns that a block may have.
constexpr int dense_columns(Isa isa) { return isa >= Isa::avx512 ? kMaxColumns : 1; }

}  // namespace spotter::engine
