#include "engine/kernels/dense.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/dense_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/vectors-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

template <Product Kind>
using Sum = std::conditional_t<Kind == Product::floats, Floats, Ints>;

template <Product Kind>
constexpr int kColumnBytes = Kind == Product::words ? 128 : 64;

template <Product Kind>
HWY_INLINE Sum<Kind> accumulate(Sum<Kind> sum, Floats group, const std::byte* weights) {
  const Ints bytes = hn::BitCast(kI32, group);
  if constexpr (Kind == Product::floats) {
    return hn::MulAdd(group, load_floats(weights), sum);
  } else if constexpr (Kind == Product::words) {
    const hn::RebindToUnsigned<decltype(kI16)> words;
    const Ints odd = hn::BitCast(kI32, hn::ShiftRight<8>(hn::BitCast(words, bytes)));
    sum = add_word_products(sum, hn::And(bytes, hn::Set(kI32, 0x00FF00FF)), load_ints(weights));
    return add_word_products(sum, odd, load_ints(weights + 64));
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  } else if constexpr (Kind == Product::bytes) {
    return add_byte_products(sum, bytes, load_ints(weights));
  } else {
    return add_small_byte_products(sum, bytes, load_ints(weights));
#endif
  }
}

// The sums of `Cells` cells, all in registers. Each group also asks the cache for one line at `ahead`.
template <Product Kind, int Columns, int Cells>
HWY_INLINE void sum_cells(const DenseBlock& block, const CellList* sources, int first, Tile& tile,
                          const std::byte* ahead) {
  constexpr int kVectors = Columns * kVectorsPerColumn;
  Sum<Kind> sums[Cells][kVectors];
  SPOTTER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Floats initial = load_floats(static_cast<const float*>(block.initial_sums) + v * kWidth);
    SPOTTER_UNROLL
    for (int c = 0; c < Cells; ++c) sums[c][v] = hn::BitCast(hn::DFromV<Sum<Kind>>(), initial);
  }
  const std::byte* weights = block.weights;
  const std::int32_t* offset = block.offsets;
  for (const int groups : block.groups) {
    const std::byte* cells[Cells];
    SPOTTER_UNROLL
    for (int c = 0; c < Cells; ++c) cells[c] = sources->at[first + c];
    ++sources;
    for (const std::int32_t* end = offset + groups; offset != end; ++offset) {
      const std::ptrdiff_t at = *offset;
      if constexpr (Columns == kMaxColumns) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += 64;
      }
      SPOTTER_UNROLL
      for (int c = 0; c < Cells; ++c) {
        float group;
        std::memcpy(&group, cells[c] + at, sizeof group);
        SPOTTER_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const int place = v / kVectorsPerColumn * kColumnBytes<Kind> + v % kVectorsPerColumn * kWidth * 4;
          sums[c][v] = accumulate<Kind>(sums[c][v], splat(group), weights + place);
        }
      }
      weights += Columns * kColumnBytes<Kind>;
    }
  }
  SPOTTER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    float* to = tile.columns[v / kVectorsPerColumn] + first * kLanes + v % kVectorsPerColumn * kWidth;
    SPOTTER_UNROLL
    for (int c = 0; c < Cells; ++c) store(sums[c][v], to + c * kLanes);
  }
}

// As many cells as the vector registers hold sums for, and the general registers pointers.
template <Product Kind, int Columns>
constexpr int cells_at_once() {
  constexpr bool kRoomy = Kind == Product::floats || Kind == Product::bytes;
  if (kAvx512) return Kind == Product::words ? (Columns > 2 ? 4 : 8) : (Columns > 3 ? 6 : 8);
  if (kWidth == 8) return kRoomy ? 6 : Kind == Product::small_bytes ? 5 : 4;
  return HWY_ARCH_ARM ? 4 : 2;
}

template <Product Kind, int Columns>
HWY_NOINLINE void sum_columns(const DenseBlock& block, const CellList* sources, int cells, Tile& tile) {
  constexpr int kCells = cells_at_once<Kind, Columns>();
  size_t groups = 0;
  for (const int count : block.groups) groups += count;
  int first = 0;
  for (size_t fetched = 0; cells - first > std::min(kCells - 1, 4); first += kCells, fetched += groups * 64) {
    sum_cells<Kind, Columns, kCells>(
        block, sources, first, tile,
        fetched < block.upcoming_bytes ? block.upcoming + fetched : block.weights);
  }
  const int left = cells - first;
  if (left > 2) {
    sum_cells<Kind, Columns, std::min(kCells, 4)>(block, sources, first, tile, block.weights);
  } else if (left == 2) {
    sum_cells<Kind, Columns, 2>(block, sources, first, tile, block.weights);
  } else if (left == 1) {
    sum_cells<Kind, Columns, 1>(block, sources, first, tile, block.weights);
  }
}

template <Product Kind>
void sum_block(const DenseBlock& block, const CellList* sources, int cells, Tile& tile) {
  if constexpr (kAvx512) {
    if (block.columns == 4) return sum_columns<Kind, 4>(block, sources, cells, tile);
    if (block.columns == 3) return sum_columns<Kind, 3>(block, sources, cells, tile);
    if (block.columns == 2) return sum_columns<Kind, 2>(block, sources, cells, tile);
  }
  sum_columns<Kind, 1>(block, sources, cells, tile);
}

}  // namespace

DenseKernel choose_dense(Product product) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (product == Product::bytes) return sum_block<Product::bytes>;
  if (product == Product::small_bytes) return sum_block<Product::small_bytes>;
#endif
  return product == Product::floats ? sum_block<Product::floats> : sum_block<Product::words>;
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

DenseKernel dense_kernel(Isa isa, Product product) { return SPOTTER_FOR_ISA(isa, choose_dense)(product); }

}  // namespace spotter::engine
#endif
