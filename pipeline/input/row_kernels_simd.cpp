#include "pipeline/input/row_kernels.h"

// The tables are laid out for vectors of one, two or four 128-bit blocks, known at compile time.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/input/row_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace spotter::pipeline::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kGroupOutputs>;
using Integers = hn::RebindToSigned<Floats>;
constexpr int kLanes = hn::MaxLanes(Floats());

#if HWY_TARGET == HWY_SCALAR

// One lane has no room for a window.
hn::Vec<Integers> weighted_taps(const RowSweep& sweep, const TapGroup& group, int output) {
  const std::uint8_t* window = sweep.row + group.window[output / kBlockOutputs];
  const auto byte = [&](int at) { return group.pick[at] == TapGroup::kZero ? 0 : window[group.pick[at]]; };
  const auto tap = [&](int at) {
    return ((byte(2 * at) | byte(2 * at + 1) << 8) >> sweep.drop_bits) * group.weight[at];
  };
  return hn::Set(Integers(), tap(2 * output) + tap(2 * output + 1));
}

#else

template <class Bytes>
HWY_INLINE hn::Vec<Bytes> load_windows(Bytes bytes, const std::uint8_t* row, const std::int32_t* windows) {
  if constexpr (hn::MaxLanes(Bytes()) == kWindowBytes) {
    return hn::LoadU(bytes, row + windows[0]);
  } else {
    const hn::Half<Bytes> half;
    return hn::Combine(bytes, load_windows(half, row, windows + hn::MaxLanes(half) / kWindowBytes),
                       load_windows(half, row, windows));
  }
}

// The sums of both taps, for one vector of outputs from `output` on.
HWY_INLINE hn::Vec<Integers> weighted_taps(const RowSweep& sweep, const TapGroup& group, int output) {
  const hn::Repartition<std::uint8_t, Floats> bytes;
  const hn::Repartition<std::uint16_t, Floats> words;
  const hn::RebindToSigned<decltype(words)> shorts;
  const auto windows = load_windows(bytes, sweep.row, &group.window[output / kBlockOutputs]);
  const auto picked = hn::TableLookupBytesOr0(windows, hn::Load(bytes, &group.pick[4 * output]));
  const auto samples = hn::BitCast(shorts, hn::ShiftRightSame(hn::BitCast(words, picked), sweep.drop_bits));
  auto rest = hn::Zero(Integers());
  const auto sum = hn::ReorderWidenMulAccumulate(
      Integers(), samples, hn::Load(shorts, &group.weight[2 * output]), hn::Zero(Integers()), rest);
  return hn::RearrangeToOddPlusEven(sum, rest);
}

#endif

void sweep_row_on_target(const RowSweep& given, float* HWY_RESTRICT line) {
  const RowSweep sweep = given;  // a copy cannot alias the line
  const Floats floats;
  const auto gain = hn::Set(floats, sweep.gain);
  for (const TapGroup& group : sweep.groups) {
    for (int output = 0; output < kGroupOutputs; output += kLanes, line += kLanes) {
      const auto before = sweep.first ? hn::Zero(floats) : hn::LoadU(floats, line);
      const auto sum = hn::ConvertTo(floats, weighted_taps(sweep, group, output));
      hn::StoreU(hn::MulAdd(sum, gain, before), floats, line);
    }
  }
}

template <int kInputs>
HWY_INLINE auto mix_channel(const ColourMix& mix, int output, const float* lines, size_t count) {
  const Floats floats;
  auto sum = hn::Set(floats, mix.offset[output]);
  for (int input = 0; input < kInputs; ++input) {
    sum =
        hn::MulAdd(hn::LoadU(floats, lines + input * count), hn::Set(floats, mix.weight[output][input]), sum);
  }
  return hn::DemoteTo(hn::Rebind<std::uint8_t, Floats>(), hn::NearestInt(sum));
}

template <int kInputs>
void mix_inputs(const ColourMix& given, const float* lines, size_t count, std::uint8_t* HWY_RESTRICT pixels) {
  const ColourMix mix = given;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  for (size_t x = 0; x < count; x += kLanes) {
    const auto first = mix_channel<kInputs>(mix, 0, lines + x, count);
    if (mix.outputs == 1) {
      hn::StoreU(first, bytes, pixels + x);
    } else {
      hn::StoreInterleaved3(first, mix_channel<kInputs>(mix, 1, lines + x, count),
                            mix_channel<kInputs>(mix, 2, lines + x, count), bytes, pixels + 3 * x);
    }
  }
}

void mix_row_on_target(const ColourMix& mix, const float* lines, size_t count, std::uint8_t* pixels) {
  (mix.inputs == 1 ? mix_inputs<1> : mix_inputs<3>)(mix, lines, count, pixels);
}

}  // namespace spotter::pipeline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spotter::pipeline {

HWY_EXPORT(sweep_row_on_target);
HWY_EXPORT(mix_row_on_target);

void sweep_row(const RowSweep& sweep, float* line) { HWY_DYNAMIC_DISPATCH(sweep_row_on_target)(sweep, line); }

void mix_row(const ColourMix& mix, const float* lines, size_t count, std::uint8_t* pixels) {
  HWY_DYNAMIC_DISPATCH(mix_row_on_target)(mix, lines, count, pixels);
}

}  // namespace spotter::pipeline
#endif
