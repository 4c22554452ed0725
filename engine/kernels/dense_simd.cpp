#include <array>
#include <utility>

#include "engine/kernels/dense.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/dense_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/dense-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

struct IntoTile {
  template <Product Kind, int Columns, int Cells>
  HWY_INLINE void operator()(const Sums<Kind, Columns, Cells>& sums, int first) const {
    SPOTTER_EACH(v, sums.kVectors) {
      float* to = tile.columns[v / kVectorsPerColumn] + first * kLanes + v % kVectorsPerColumn * kWidth;
      SPOTTER_EACH(c, Cells) store(sums.at[c][v], to + c * kLanes);
    }
  }
  Tile& tile;
};

template <Product Kind, int Columns>
void sum_columns(const DenseBlock& block, const CellList* sources, int cells, Tile& tile) {
  sum_any_groups<Kind, Columns>(block, sources, cells, IntoTile{tile});
}

template <Product Kind>
DenseKernel by_columns([[maybe_unused]] int columns) {
  if constexpr (kAvx512) {
    if (columns == 4) return sum_columns<Kind, 4>;
    if (columns == 3) return sum_columns<Kind, 3>;
    if (columns == 2) return sum_columns<Kind, 2>;
  }
  return sum_columns<Kind, 1>;
}

#if HWY_TARGET == HWY_AVX2
template <int Groups>
void sum_column(const DenseBlock& block, const CellList* sources, int cells, Tile& tile) {
  sum_few_groups<Product::small_bytes, 1, Groups>(block, sources, cells, IntoTile{tile});
}

template <int... Index>
DenseKernel with_few_groups(int groups, std::integer_sequence<int, Index...>) {
  return std::array{sum_column<Index + 1>...}[groups - 1];
}
#endif

}  // namespace

DenseKernel choose_dense(Product product, int columns, [[maybe_unused]] std::span<const int> groups) {
#if HWY_TARGET == HWY_AVX2
  if (product == Product::small_bytes && are_few(groups))
    return with_few_groups(groups[0], std::make_integer_sequence<int, kFewGroups>());
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (product == Product::bytes) return by_columns<Product::bytes>(columns);
  if (product == Product::small_bytes) return by_columns<Product::small_bytes>(columns);
#endif
#if HWY_TARGET == HWY_AVX3
  if (product == Product::halves) return by_columns<Product::halves>(columns);
#elif HWY_TARGET != HWY_AVX2
  if (product == Product::words) return by_columns<Product::words>(columns);
#endif
  if (product == Product::bits) return by_columns<Product::bits>(columns);
  if (product == Product::masked_bits) return by_columns<Product::masked_bits>(columns);
  return by_columns<Product::floats>(columns);
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {
namespace {

// AVX-512 without a vector bit count leaves bits to AVX2.
Isa isa_for(Isa isa, Product product) {
  const bool counts = product == Product::bits || product == Product::masked_bits;
  return counts && isa >= Isa::avx512 && !has_vector_popcount(isa) ? Isa::avx2 : isa;
}

}  // namespace

int dense_columns(Isa isa, Product product) { return isa_for(isa, product) >= Isa::avx512 ? kMaxColumns : 1; }

DenseKernel dense_kernel(Isa isa, Product product, int columns, std::span<const int> groups) {
  return SPOTTER_FOR_ISA(isa_for(isa, product), choose_dense)(product, columns, groups);
}

}  // namespace spotter::engine
#endif
