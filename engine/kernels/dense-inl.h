// The loops of the dense kernels, once for each target. They hand their sums to `end(sums, first cell)`.
#if defined(SPOTTER_DENSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPOTTER_DENSE_INL_H
#undef SPOTTER_DENSE_INL_H
#else
#define SPOTTER_DENSE_INL_H
#endif

#include <algorithm>

#include "engine/kernels/dense.h"
#include "engine/kernels/vectors-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {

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

  HWY_INLINE void start(const std::byte* initial) {
    SPOTTER_EACH(v, kVectors) { SPOTTER_EACH(c, Cells) at[c][v] = load(initial + v * kWidth * 4); }
  }
  HWY_INLINE void resume(const Tile& tile, int first) {
    SPOTTER_EACH(v, kVectors) {
      const float* from =
          tile.columns[v / kVectorsPerColumn] + first * kLanes + v % kVectorsPerColumn * kWidth;
      SPOTTER_EACH(c, Cells) at[c][v] = load(from + c * kLanes);
    }
  }
  static HWY_INLINE Sum<Kind> load(const void* from) {
    return hn::BitCast(hn::DFromV<Sum<Kind>>(), load_floats(from));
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

  Sum<Kind> at[Cells][kVectors];
};

template <int Cells>
HWY_INLINE void prefetch_activations(const Prefetches& prefetches, int first) {
  for (const auto [from, per_cell] : prefetches) {
    for (std::ptrdiff_t at = 0; at < Cells * per_cell; at += 64)
      __builtin_prefetch(from + first * per_cell + at, 0, 2);
  }
}

// Each group also asks the cache for the line at `ahead`, which then moves by `stride`.
template <Product Kind, int Columns, int Cells, typename End>
HWY_INLINE void sum_cells(const DenseBlock& block, const CellList* sources, int first,
                          const std::byte*& ahead, size_t stride, const End& end) {
  if (block.activations != nullptr) [[unlikely]]
    prefetch_activations<Cells>(*block.activations, first);
  Sums<Kind, Columns, Cells> sums;
  if (block.initial != nullptr) [[likely]] {
    sums.start(block.initial);
  } else {
    sums.resume(end.tile, first);
  }
  std::byte* const* list = sources->at + first;
  const std::byte* weights = block.weights;
  const std::int32_t* offset = block.offsets;
  for (const int groups : block.groups) {
    // Hides the pointers' history from the compiler, which would else keep a counter for each cell.
    asm("" : "+r"(list));
    const std::byte* cells[Cells];
    SPOTTER_EACH(c, Cells) cells[c] = list[c];
    list += sizeof(CellList) / sizeof(*list);
    for (const std::int32_t* last = offset + groups; offset != last; ++offset, weights += sums.kGroupBytes) {
      asm("" : "+r"(offset), "+r"(weights));
      if constexpr (Columns == kMaxColumns) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += stride;
      }
      sums.add_group(cells, *offset, weights);
    }
  }
  end(sums, first);
}

// As many cells as the vector registers hold sums for, and the general registers pointers.
template <Product Kind, int Columns>
constexpr int cells_at_once() {
  constexpr bool kRoomy = Kind == Product::floats || Kind == Product::bytes || Kind == Product::halves;
  if (kAvx512) return Columns < 3 ? 8 : Kind == Product::masked_bits ? 4 : Columns == 3 ? 8 : 6;
  if (kWidth == 8) return kRoomy ? 6 : Kind == Product::small_bytes ? 4 : 2;
  return HWY_ARCH_ARM ? 4 : 2;
}

template <Product Kind, int Columns, typename End>
HWY_INLINE void sum_any_groups(const DenseBlock block, const CellList* sources, int cells, const End& end) {
  constexpr int kCells = cells_at_once<Kind, Columns>();
  const std::byte* ahead = block.weights + block.bytes;
  const size_t stride =
      std::min(64, Sums<Kind, Columns, kCells>::kGroupBytes / std::max(cells / kCells, 1) + 1);
  int first = 0;
  for (; cells - first > std::min(kCells - 1, 4); first += kCells)
    sum_cells<Kind, Columns, kCells>(block, sources, first, ahead, stride, end);
  if (cells - first > 2) {
    sum_cells<Kind, Columns, std::min(kCells, 4)>(block, sources, first, ahead, stride, end);
  } else if (cells - first == 2) {
    sum_cells<Kind, Columns, 2>(block, sources, first, ahead, stride, end);
  } else if (cells - first == 1) {
    sum_cells<Kind, Columns, 1>(block, sources, first, ahead, stride, end);
  }
}

// So few groups of one source that a loop over them would take longer than their products.
constexpr int kFewGroups = 9;

inline bool are_few(std::span<const int> groups) {
  return groups.size() == 1 && groups[0] >= 1 && groups[0] <= kFewGroups;
}

template <Product Kind, int Columns, int Groups, typename End>
HWY_INLINE void sum_few_groups(const DenseBlock& block, const CellList* sources, int cells, const End& end) {
  constexpr int kCells = kAvx512 ? 8 / Columns : 4;
  const std::byte* HWY_RESTRICT initial = block.initial;
  const std::byte* HWY_RESTRICT weights = block.weights;
  std::ptrdiff_t offsets[Groups];
  SPOTTER_EACH(g, Groups) offsets[g] = block.offsets[g];
  for (int first = 0; first < cells; first += kCells) {
    std::byte* const* list = sources->at + first;
    asm("" : "+r"(list));
    Sums<Kind, Columns, kCells> sums;
    sums.start(initial);
    SPOTTER_EACH(g, Groups) sums.add_group(list, offsets[g], weights + g * sums.kGroupBytes);
    end(sums, first);
  }
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
