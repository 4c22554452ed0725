#pragma once

#include <array>
#include <span>

#include "engine/kernels/isa.h"
#include "engine/kernels/tile.h"

namespace spotter::engine {

// How a group, four bytes of input, meets its weights.
enum class Product {
  floats,       // one float
  halves,       // two bf16, where has_bf16()
  bytes,        // four u8 by four s8, with VNNI
  small_bytes,  // the same without VNNI: two neighbouring weights of one sign add up to 128 at most
  words,        // four u8 by four s16, exact on any CPU; bytes 0 and 2 have a vector, then 1 and 3
  bits,         // the number of the 32 bits that differ from the weights'
  masked_bits,  // the same among those that a second vector of weights picks
};

constexpr int weight_bytes_per_column(Product product) {
  return product == Product::words || product == Product::masked_bits ? 128 : 64;
}

// Memory that a kernel brings into the cache while it works, `per_cell` bytes for each cell.
struct Prefetch {
  const std::byte* from = nullptr;
  std::ptrdiff_t per_cell = 0;
};
using Prefetches = std::array<Prefetch, 2>;

// The weights of up to kMaxColumns columns of a convolution or a matrix product, or a slice of their groups.
struct DenseBlock {
  const std::byte* initial;       // each lane's initial sum, or null to go on from the sums in the tile
  const std::byte* weights;       // for each group, each column's
  const std::int32_t* offsets;    // of each group, from a cell of its source
  std::span<const int> groups;    // how many each source has
  size_t bytes;                   // as many that follow the weights are brought into the cache meanwhile
  const Prefetches* activations;  // or null
};

using DenseKernel = void (*)(const DenseBlock& block, const CellList* sources, int cells, Tile& sums);

// The most columns that a block may have.
int dense_columns(Isa isa, Product product);
DenseKernel dense_kernel(Isa isa, Product product, int columns, std::span<const int> groups);

}  // namespace spotter::engine
