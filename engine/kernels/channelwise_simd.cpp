#include "engine/kernels/channelwise.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/channelwise_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/vectors-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

template <typename Element>
struct FloatTaps {
  using Vector = Floats;
  static constexpr int kRows = 1;
  static constexpr int kColumns = 1;
  static constexpr int kElementBytes = sizeof(Element);

  static HWY_INLINE void load(const std::byte* at, std::ptrdiff_t, int, Floats* taps) {
    taps[0] = load_as_floats<Element>(at);
  }
  static HWY_INLINE Floats accumulate(Floats sum, Floats taps, Floats weights) {
    return hn::MulAdd(taps, weights, sum);
  }
};

#if HWY_TARGET == HWY_AVX3
template <int Columns>
struct ByteTaps {
  using Vector = Ints;
  static constexpr int kRows = 4;
  static constexpr int kColumns = Columns;
  static constexpr int kElementBytes = 1;

  // Puts a lane's bytes from up to four rows side by side. Missing rows have weights of zero.
  static HWY_INLINE void load(const std::byte* at, std::ptrdiff_t row_step, int rows, Ints* taps) {
    __m512i row[kRows];
    SPOTTER_EACH(i, kRows) row[i] = i < rows ? spread(at + i * row_step) : row[0];
    SPOTTER_EACH(c, Columns) {
      const auto upper = c < 2 ? _mm512_unpacklo_epi8(row[0], row[1]) : _mm512_unpackhi_epi8(row[0], row[1]);
      const auto lower = rows < 3 ? upper
                         : c < 2  ? _mm512_unpacklo_epi8(row[2], row[3])
                                  : _mm512_unpackhi_epi8(row[2], row[3]);
      taps[c].raw = c % 2 == 0 ? _mm512_unpacklo_epi16(upper, lower) : _mm512_unpackhi_epi16(upper, lower);
    }
  }
  // Unpacking stays within each quarter of a vector, so each gets a quarter of every column.
  static HWY_INLINE __m512i spread(const std::byte* at) {
    const auto bytes =
        Columns == 1   ? _mm512_castsi128_si512(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at)))
        : Columns == 2 ? _mm512_castsi256_si512(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at)))
                       : _mm512_loadu_si512(at);
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                    bytes);
  }
  static HWY_INLINE Ints accumulate(Ints sum, Ints taps, Ints weights) {
    return add_byte_products(sum, taps, weights);
  }
};
#endif

template <typename Taps>
HWY_INLINE typename Taps::Vector load_weights(const std::byte* weights, int index) {
  return hn::BitCast(hn::DFromV<typename Taps::Vector>(), load_floats(weights + index * 64));
}

// Slides a square window along a row and loads each input column once. open[i] holds the unfinished sums
// of the cell that began i steps ago.
template <typename Taps, int Size, int Stride>
struct SlidingWindow {
  using Vector = typename Taps::Vector;
  static constexpr int kColumns = Taps::kColumns;
  static constexpr int kOpen = (Size + Stride - 1) / Stride;
  static constexpr int kBands = (Size + Taps::kRows - 1) / Taps::kRows;

  // Adds the next columns to the sums up to `oldest`.
  HWY_INLINE void step(const std::byte* at, int oldest) {
    SPOTTER_EACH(c, kColumns) {
      SPOTTER_EACH(i, kOpen - 1) open[kOpen - 1 - i][c] = open[kOpen - 2 - i][c];
      open[0][c] = hn::Zero(hn::DFromV<Vector>());
    }
    SPOTTER_EACH(column, Stride) {
      SPOTTER_EACH(band, kBands) {
        const int row = band * Taps::kRows;
        Vector taps[kColumns];
        Taps::load(at + column * tap_step + row * row_step, row_step, Size - row, taps);
        SPOTTER_EACH(i, kOpen) {
          const int x = i * Stride + column;
          if (x >= Size || i > oldest) continue;
          SPOTTER_EACH(c, kColumns) {
            const Vector weight = load_weights<Taps>(weights, (c * kBands + band) * Size + x);
            open[i][c] = Taps::accumulate(open[i][c], taps[c], weight);
          }
        }
      }
    }
  }

  std::ptrdiff_t row_step;
  std::ptrdiff_t tap_step;
  const std::byte* HWY_RESTRICT weights;
  Vector open[kOpen][kColumns];
};

template <typename Taps, int Size, int Stride>
void slide_window(const DepthwiseWindow& shape, const std::byte* HWY_RESTRICT weights, const CellList& cells,
                  std::ptrdiff_t offset, std::span<const Run> runs, Tile::Column* HWY_RESTRICT sums) {
  using Window = SlidingWindow<Taps, Size, Stride>;
  const std::ptrdiff_t cell_step = shape.cell_step;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Window window{shape.row_step, shape.tap_step, weights + lane * 4, {}};
    int first = 0;
    for (const Run run : runs) {
      const std::byte* at = cells.at[first] + offset + lane * Taps::kElementBytes;
      SPOTTER_EACH(i, Window::kOpen - 1) window.step(at + i * cell_step, i);
      at += (Window::kOpen - 1) * cell_step;
      for (const int end = first + run.count; first < end; ++first, at += cell_step) {
        SPOTTER_EACH(i, Stride * Stride)
        __builtin_prefetch(at + (Size + i / Stride) * window.row_step + i % Stride * window.tap_step, 0, 2);
        window.step(at, Window::kOpen);
        SPOTTER_EACH(c, Taps::kColumns)
        store(window.open[Window::kOpen - 1][c], sums[c] + first * kLanes + lane);
      }
    }
  }
}

// Any window, four cells at a time.
template <typename Taps>
void apply_window(const DepthwiseWindow& shape, const std::byte* weights, const CellList& cells,
                  std::ptrdiff_t offset, std::span<const Run> runs, Tile::Column* sums) {
  int count = 0;
  for (const Run& run : runs) count += run.count;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    for (int first = 0; first < count; first += 4) {
      typename Taps::Vector four[4] = {};
      for (int y = 0, index = 0; y < shape.height; y += Taps::kRows) {
        for (int x = 0; x < shape.width; ++x, ++index) {
          const auto weight = load_weights<Taps>(weights + lane * 4, index);
          const std::ptrdiff_t at =
              offset + lane * Taps::kElementBytes + y * shape.row_step + x * shape.tap_step;
          SPOTTER_EACH(i, 4) {
            typename Taps::Vector taps;
            Taps::load(cells.at[first + i] + at, shape.row_step, shape.height - y, &taps);
            four[i] = Taps::accumulate(four[i], taps, weight);
          }
        }
      }
      SPOTTER_EACH(i, 4) store(four[i], sums[0] + (first + i) * kLanes + lane);
    }
  }
}

// Null if a window of this size has too many sums open for so many columns.
template <typename Taps>
DepthwiseKernel choose_window(const DepthwiseWindow& window) {
  constexpr int kColumns = Taps::kColumns;
  const auto is = [&](int size, int stride) {
    return window.height == size && window.width == size && window.cell_step == stride * window.tap_step;
  };
  if (is(3, 1)) return {slide_window<Taps, 3, 1>, kColumns};
  if (is(3, 2)) return {slide_window<Taps, 3, 2>, kColumns};
  if constexpr (kColumns <= 2) {
    if (is(5, 1)) return {slide_window<Taps, 5, 1>, kColumns};
    if (is(5, 2)) return {slide_window<Taps, 5, 2>, kColumns};
  }
  if constexpr (kColumns == 1) return {is(7, 1) ? slide_window<Taps, 7, 1> : apply_window<Taps>, 1};
  return {};
}

template <typename Element>
HWY_INLINE auto load_widened(const std::byte* at) {
  if constexpr (sizeof(Element) == 1) {
    return widen_bytes(at);
  } else {
    return load_floats(at);
  }
}

template <typename Element>
void sum_window(std::span<const std::int32_t> taps, const CellList& cells, std::ptrdiff_t offset, int count,
                float* sums) {
  const std::int32_t first_tap = taps[0];
  for (int cell = 0; cell < count; ++cell) {
    SPOTTER_UNROLL
    for (int lane = 0; lane < kLanes; lane += kWidth) {
      const std::byte* at = cells.at[cell] + offset + lane * sizeof(Element);
      auto sum = load_widened<Element>(at + first_tap);
      for (const std::int32_t tap : taps.subspan(1)) sum = hn::Add(sum, load_widened<Element>(at + tap));
      store(sum, sums + cell * kLanes + lane);
    }
  }
}

HWY_INLINE Floats mix(Floats first, Floats second, float share) {
  return hn::MulAdd(hn::Sub(second, first), splat(share), first);
}

template <typename Element>
HWY_INLINE Floats blend_across(const std::byte* row, const Blend& x) {
  return mix(load_as_floats<Element>(row + x.first), load_as_floats<Element>(row + x.second), x.share);
}

template <typename Element>
void blend_row(const std::byte* origin, const Blend& y, std::span<const Blend> xs, float* sums) {
  for (const Blend& x : xs) {
    for (int lane = 0; lane < kLanes; lane += kWidth, sums += kWidth) {
      const std::byte* at = origin + lane * sizeof(Element);
      store(mix(blend_across<Element>(at + y.first, x), blend_across<Element>(at + y.second, x), y.share),
            sums);
    }
  }
}

// Takes whole vectors from `done` on, and gives the bytes done then.
template <typename Tag>
HWY_INLINE size_t max_vectors(Tag tag, std::span<const std::int32_t> taps, const std::byte* from, size_t done,
                              size_t size, std::byte* to) {
  using Element = hn::TFromD<Tag>;
  constexpr size_t kStep = hn::MaxLanes(Tag()) * sizeof(Element);
  for (; done + kStep <= size; done += kStep) {
    auto most = hn::LoadU(tag, reinterpret_cast<const Element*>(from + done + taps[0]));
    for (const std::int32_t tap : taps.subspan(1)) {
      most = hn::Max(most, hn::LoadU(tag, reinterpret_cast<const Element*>(from + done + tap)));
    }
    hn::StoreU(most, tag, reinterpret_cast<Element*>(to + done));
  }
  return done;
}

template <typename Element>
void max_window(std::span<const std::int32_t> taps, const CellList& cells, std::ptrdiff_t offset, size_t size,
                int count, const CellList& outputs, size_t output_offset) {
  for (int cell = 0; cell < count; ++cell) {
    const std::byte* from = cells.at[cell] + offset;
    std::byte* to = outputs.at[cell] + output_offset;
    size_t done = max_vectors(hn::ScalableTag<Element>(), taps, from, 0, size, to);
    done = max_vectors(hn::CappedTag<Element, 2 * kLanes>(), taps, from, done, size, to);
    max_vectors(hn::CappedTag<Element, kLanes>(), taps, from, done, size, to);
  }
}

}  // namespace

DepthwiseKernel choose_depthwise(DepthwiseProduct product, const DepthwiseWindow& window,
                                 [[maybe_unused]] int columns) {
#if HWY_TARGET == HWY_AVX3
  if (product == DepthwiseProduct::bytes) {
    for (const DepthwiseKernel kernel :
         {choose_window<ByteTaps<4>>(window), choose_window<ByteTaps<3>>(window),
          choose_window<ByteTaps<2>>(window), choose_window<ByteTaps<1>>(window)}) {
      if (kernel.run != nullptr && kernel.columns <= columns) return kernel;
    }
  }
#endif
  if (product == DepthwiseProduct::floats) return choose_window<FloatTaps<float>>(window);
  return choose_window<FloatTaps<std::uint8_t>>(window);
}

WindowSumKernel choose_window_sum(bool bytes) { return bytes ? sum_window<std::uint8_t> : sum_window<float>; }
BlendKernel choose_blend(bool bytes) { return bytes ? blend_row<std::uint8_t> : blend_row<float>; }
WindowMaxKernel choose_window_max(bool bytes) { return bytes ? max_window<std::uint8_t> : max_window<float>; }

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

DepthwiseKernel depthwise_kernel(Isa isa, DepthwiseProduct product, const DepthwiseWindow& window,
                                 int columns) {
  return SPOTTER_FOR_ISA(isa, choose_depthwise)(product, window, columns);
}

WindowSumKernel window_sum_kernel(Isa isa, bool bytes) {
  return SPOTTER_FOR_ISA(isa, choose_window_sum)(bytes);
}
BlendKernel blend_kernel(Isa isa, bool bytes) { return SPOTTER_FOR_ISA(isa, choose_blend)(bytes); }
WindowMaxKernel window_max_kernel(Isa isa, bool bytes) {
  return SPOTTER_FOR_ISA(isa, choose_window_max)(bytes);
}

}  // namespace spotter::engine
#endif
