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
  static constexpr int kElementBytes = sizeof(Element);

  static HWY_INLINE Floats load(const std::byte* at, std::ptrdiff_t, int) {
    return load_as_floats<Element>(at);
  }
  static HWY_INLINE Floats accumulate(Floats sum, Floats taps, Floats weights) {
    return hn::MulAdd(taps, weights, sum);
  }
};

#if HWY_TARGET == HWY_AVX3
struct ByteTaps {
  using Vector = Ints;
  static constexpr int kRows = 4;
  static constexpr int kElementBytes = 1;

  // Puts a lane's bytes from up to four rows side by side. Missing rows have weights of zero.
  static HWY_INLINE Ints load(const std::byte* at, std::ptrdiff_t row_step, int rows) {
    const auto spread = _mm512_mullo_epi32(hn::Iota(kI32, 0).raw, _mm512_set1_epi32(0x01010101));
    auto taps = _mm512_shuffle_epi8(row(at), spread);
    SPOTTER_UNROLL
    for (int i = 1; i < kRows; ++i) {
      if (i < rows)
        taps = _mm512_mask_shuffle_epi8(taps, 0x1111111111111111ULL << i, row(at + i * row_step), spread);
    }
    return Ints{taps};
  }
  static HWY_INLINE __m512i row(const std::byte* at) {
    return _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at)));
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

// Slides a square window along a row and loads each input column once. open[i] is the unfinished sum
// of the cell that began i steps ago.
template <typename Taps, int Size, int Stride>
struct SlidingWindow {
  using Vector = typename Taps::Vector;
  static constexpr int kOpen = (Size + Stride - 1) / Stride;
  static constexpr int kBands = (Size + Taps::kRows - 1) / Taps::kRows;

  // Adds the next columns to the sums up to `oldest`.
  HWY_INLINE void step(const std::byte* at, int oldest) {
    SPOTTER_UNROLL
    for (int i = kOpen - 1; i > 0; --i) open[i] = open[i - 1];
    open[0] = initial;
    SPOTTER_UNROLL
    for (int column = 0; column < Stride; ++column) {
      SPOTTER_UNROLL
      for (int band = 0; band < kBands; ++band) {
        const int row = band * Taps::kRows;
        const Vector taps = Taps::load(at + column * tap_step + row * row_step, row_step, Size - row);
        SPOTTER_UNROLL
        for (int i = 0; i < kOpen; ++i) {
          const int x = i * Stride + column;
          if (x < Size && i <= oldest) open[i] = Taps::accumulate(open[i], taps, weights[band * Size + x]);
        }
      }
    }
  }

  std::ptrdiff_t row_step;
  std::ptrdiff_t tap_step;
  Vector initial;
  Vector weights[kBands * Size];
  Vector open[kOpen];
};

template <typename Taps, int Size, int Stride>
void slide_window(const DepthwiseWindow& shape, const std::byte* weights, const CellList& cells,
                  std::ptrdiff_t offset, std::span<const Run> runs, float* sums) {
  using Window = SlidingWindow<Taps, Size, Stride>;
  const std::ptrdiff_t cell_step = shape.cell_step;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Window window;
    window.row_step = shape.row_step;
    window.tap_step = shape.tap_step;
    window.initial = load_weights<Taps>(weights + lane * 4, 0);
    _Pragma("GCC unroll 49") for (int i = 0; i < Window::kBands * Size; ++i) window.weights[i] =
        load_weights<Taps>(weights + lane * 4, i + 1);
    SPOTTER_UNROLL
    for (int i = 0; i < Window::kOpen; ++i) window.open[i] = window.initial;
    int first = 0;
    for (const Run run : runs) {
      const std::byte* at = cells.at[first] + offset + lane * Taps::kElementBytes;
      SPOTTER_UNROLL
      for (int i = 0; i < Window::kOpen - 1; ++i, at += cell_step) window.step(at, i);
      float* to = sums + first * kLanes + lane;
      for (int i = 0; i < run.count; ++i, at += cell_step, to += kLanes) {
        window.step(at, Window::kOpen);
        store(window.open[Window::kOpen - 1], to);
      }
      first += run.count;
    }
  }
}

// Any window, four cells at a time.
template <typename Taps>
void apply_window(const DepthwiseWindow& shape, const std::byte* weights, const CellList& cells,
                  std::ptrdiff_t offset, std::span<const Run> runs, float* sums) {
  int count = 0;
  for (const Run& run : runs) count += run.count;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    for (int first = 0; first < count; first += 4) {
      const auto initial = load_weights<Taps>(weights + lane * 4, 0);
      typename Taps::Vector four[4] = {initial, initial, initial, initial};
      for (int y = 0, index = 1; y < shape.height; y += Taps::kRows) {
        for (int x = 0; x < shape.width; ++x, ++index) {
          const auto weight = load_weights<Taps>(weights + lane * 4, index);
          const std::ptrdiff_t at =
              offset + lane * Taps::kElementBytes + y * shape.row_step + x * shape.tap_step;
          SPOTTER_UNROLL
          for (int i = 0; i < 4; ++i) {
            const auto taps = Taps::load(cells.at[first + i] + at, shape.row_step, shape.height - y);
            four[i] = Taps::accumulate(four[i], taps, weight);
          }
        }
      }
      SPOTTER_UNROLL
      for (int i = 0; i < 4; ++i) store(four[i], sums + (first + i) * kLanes + lane);
    }
  }
}

template <typename Taps>
DepthwiseKernel choose_window(const DepthwiseWindow& window) {
  const auto is = [&](int size, int stride) {
    return window.height == size && window.width == size && window.cell_step == stride * window.tap_step;
  };
  if (is(3, 1)) return slide_window<Taps, 3, 1>;
  if (is(3, 2)) return slide_window<Taps, 3, 2>;
  if (is(5, 1)) return slide_window<Taps, 5, 1>;
  if (is(5, 2)) return slide_window<Taps, 5, 2>;
  if (is(7, 1)) return slide_window<Taps, 7, 1>;
  return apply_window<Taps>;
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

DepthwiseKernel choose_depthwise(DepthwiseProduct product, const DepthwiseWindow& window) {
#if HWY_TARGET == HWY_AVX3
  if (product == DepthwiseProduct::bytes) return choose_window<ByteTaps>(window);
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

DepthwiseKernel depthwise_kernel(Isa isa, DepthwiseProduct product, const DepthwiseWindow& window) {
  return SPOTTER_FOR_ISA(isa, choose_depthwise)(product, window);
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
