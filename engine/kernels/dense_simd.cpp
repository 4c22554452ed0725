#include <utility>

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
using Sum = std::conditional_t<Kind == Product::floats || Kind == Product::halves, Floats, Ints>;

HWY_INLINE Ints count_bits(Ints bits) {
#if HWY_TARGET == HWY_AVX3
  asm("vpopcntd %0, %0" : "+v"(bits.raw));
  return bits;
#else
  return hn::BitCast(kI32, hn::PopulationCount(hn::BitCast(hn::RebindToUnsigned<decltype(kI32)>(), bits)));
#endif
}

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
  } else if constexpr (Kind == Product::bits) {
    return hn::Add(sum, count_bits(hn::Xor(bytes, load_ints(weights))));
  } else if constexpr (Kind == Product::masked_bits) {
    return hn::Add(sum, count_bits(hn::And(hn::Xor(bytes, load_ints(weights)), load_ints(weights + 64))));
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  } else if constexpr (Kind == Product::halves) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(group.raw), "v"(load_floats(weights).raw));
    return sum;
  } else if constexpr (Kind == Product::bytes) {
    return add_byte_products(sum, bytes, load_ints(weights));
  } else {
    return add_small_byte_products(sum, bytes, load_ints(weights));
#endif
  }
}

// The sums of `Cells` cells, all in registers.
template <Product Kind, int Columns, int Cells>
struct Sums {
  static constexpr int kVectors = Columns * kVectorsPerColumn;
  static constexpr int kGroupBytes = Columns * weight_bytes_per_column(Kind);

  HWY_INLINE explicit Sums(const std::byte* initial) {
    SPOTTER_EACH(v, kVectors) {
      SPOTTER_EACH(c, Cells)
      at[c][v] = hn::BitCast(hn::DFromV<Sum<Kind>>(), load_floats(initial + v * kWidth * 4));
    }
  }

  HWY_INLINE void add_group(const std::byte* const* cells, std::ptrdiff_t offset, const std::byte* weights) {
    SPOTTER_EACH(c, Cells) {
      float group;
      std::memcpy(&group, cells[c] + offset, sizeof group);
      SPOTTER_EACH(v, kVectors) {
        const int place =
            v / kVectorsPerColumn * weight_bytes_per_column(Kind) + v % kVectorsPerColumn * kWidth * 4;
        at[c][v] = accumulate<Kind>(at[c][v], splat(group), weights + place);
      }
    }
  }

  // `first` is the first cell's place in the tile's first column.
  HWY_INLINE void store_at(float* first) const {
    SPOTTER_EACH(v, kVectors) {
      float* to = first + v / kVectorsPerColumn * (sizeof(Tile::Column) / 4) + v % kVectorsPerColumn * kWidth;
      SPOTTER_EACH(c, Cells) store(at[c][v], to + c * kLanes);
    }
  }

  Sum<Kind> at[Cells][kVectors];
};

// Each group also asks the cache for one line at `ahead`.
template <Product Kind, int Columns, int Cells>
HWY_INLINE void sum_cells(const DenseBlock& block, std::byte* const* list, float* to,
                          const std::byte* ahead) {
  Sums<Kind, Columns, Cells> sums(block.weights);
  const std::byte* weights = block.weights + Columns * 64;
  const std::int32_t* offset = block.offsets;
  for (const int groups : block.groups) {
    // Hides the pointers' history from the compiler, which would else keep a counter for each cell.
    asm("" : "+r"(list));
    const std::byte* cells[Cells];
    SPOTTER_EACH(c, Cells) cells[c] = list[c];
    list += sizeof(CellList) / sizeof(*list);
    for (const std::int32_t* end = offset + groups; offset != end; ++offset, weights += sums.kGroupBytes) {
      asm("" : "+r"(offset), "+r"(weights));
      if constexpr (Columns == kMaxColumns) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += 64;
      }
      sums.add_group(cells, *offset, weights);
    }
  }
  sums.store_at(to);
}

// As many cells as the vector registers hold sums for, and the general registers pointers.
template <Product Kind, int Columns>
constexpr int cells_at_once() {
  constexpr bool kRoomy = Kind == Product::floats || Kind == Product::bytes || Kind == Product::halves;
  if (kAvx512) return Columns < 3 ? 8 : Kind == Product::masked_bits ? 4 : Columns == 3 ? 8 : 6;
  if (kWidth == 8) return kRoomy ? 6 : Kind == Product::small_bytes ? 4 : 2;
  return HWY_ARCH_ARM ? 4 : 2;
}

template <Product Kind, int Columns>
void sum_columns(const DenseBlock& given, const CellList* sources, int cells, Tile& tile) {
  constexpr int kCells = cells_at_once<Kind, Columns>();
  const DenseBlock block = given;
  std::byte* const* list = sources->at;
  float* to = tile.columns[0];
  for (size_t fetched = 0; cells > std::min(kCells - 1, 4); fetched += block.bytes / kMaxColumns) {
    sum_cells<Kind, Columns, kCells>(block, list, to,
                                     block.weights + (fetched < block.bytes ? block.bytes + fetched : 0));
    cells -= kCells;
    list += kCells;
    to += kCells * kLanes;
  }
  if (cells > 2) {
    sum_cells<Kind, Columns, std::min(kCells, 4)>(block, list, to, block.weights);
  } else if (cells == 2) {
    sum_cells<Kind, Columns, 2>(block, list, to, block.weights);
  } else if (cells == 1) {
    sum_cells<Kind, Columns, 1>(block, list, to, block.weights);
  }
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

// So few groups of one source that a loop over them would take longer than their products.
constexpr int kFewGroups = 9;

template <Product Kind, int Columns, int Groups>
void sum_few_groups(const DenseBlock& block, const CellList* sources, int cells, Tile& tile) {
  constexpr int kCells = kAvx512 ? 8 / Columns : 4;
  const std::byte* HWY_RESTRICT weights = block.weights;
  std::ptrdiff_t offsets[Groups];
  SPOTTER_EACH(g, Groups) offsets[g] = block.offsets[g];
  float* HWY_RESTRICT to = tile.columns[0];
  for (std::byte* const* list = sources->at; cells > 0;
       cells -= kCells, list += kCells, to += kCells * kLanes) {
    Sums<Kind, Columns, kCells> sums(weights);
    SPOTTER_EACH(g, Groups) sums.add_group(list, offsets[g], weights + Columns * 64 + g * sums.kGroupBytes);
    sums.store_at(to);
  }
}

template <Product Kind, int... Index>
DenseKernel with_few_groups(int columns, int groups, std::integer_sequence<int, Index...>) {
  static constexpr DenseKernel kKernels[] = {
      sum_few_groups<Kind, Index / kFewGroups + 1, Index % kFewGroups + 1>...};
  return kKernels[(columns - 1) * kFewGroups + groups - 1];
}

}  // namespace

DenseKernel choose_dense(Product product, int columns, [[maybe_unused]] std::span<const int> groups) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  constexpr Product kUsual = kAvx512 ? Product::bytes : Product::small_bytes;
  if (product == kUsual && groups.size() == 1 && groups[0] >= 1 && groups[0] <= kFewGroups) {
    return with_few_groups<kUsual>(
        columns, groups[0], std::make_integer_sequence<int, (kAvx512 ? kMaxColumns : 1) * kFewGroups>());
  }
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
