#include <cmath>
#include <limits>

#include "engine/kernels/rows.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/rows_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/activation-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

// The vector at `index` of a row, with `filler` past the row's end. Buffers have room to read there.
HWY_INLINE Floats load_within(const float* row, int index, int length, Floats filler) {
  const Floats values = load_floats(row + index);
  return index + kWidth <= length ? values : hn::IfThenElse(hn::FirstN(kF32, length - index), values, filler);
}

HWY_INLINE void store_within(Floats values, float* row, int index, int length) {
  if (index + kWidth <= length) return store(values, row + index);
  float last[kWidth];
  store(values, last);
  std::memcpy(row + index, last, (length - index) * sizeof(float));
}

}  // namespace

std::pair<float, float> range(const Rows& rows) {
  Floats low = splat(0);
  Floats high = splat(0);
  for (const std::int64_t offset : rows.offsets) {
    for (int i = 0; i < rows.length; i += kWidth) {
      const Floats values = load_within(rows.input + offset, i, rows.length, splat(0));
      low = hn::Min(low, values);
      high = hn::Max(high, values);
    }
  }
  return {hn::GetLane(hn::MinOfLanes(kF32, low)), hn::GetLane(hn::MaxOfLanes(kF32, high))};
}

void softmax(const Rows& rows) {
  const Floats lowest = splat(std::numeric_limits<float>::lowest());
  const int length = rows.length;
  float* output = rows.output;
  for (const std::int64_t offset : rows.offsets) {
    const float* row = rows.input + offset;
    Floats most = lowest;
    for (int i = 0; i < length; i += kWidth) most = hn::Max(most, load_within(row, i, length, lowest));
    most = hn::MaxOfLanes(kF32, most);
    // The last vector waits in a register: it may be a part, and in a short row it is the only one.
    Floats sum = splat(0);
    int last = 0;
    for (; last + kWidth < length; last += kWidth) {
      const Floats power = exponential(hn::Sub(load_floats(row + last), most));
      sum = hn::Add(sum, power);
      store(power, output + last);
    }
    const Floats tail = hn::IfThenElseZero(hn::FirstN(kF32, length - last),
                                           exponential(hn::Sub(load_floats(row + last), most)));
    const Floats share = hn::Div(splat(1), hn::SumOfLanes(kF32, hn::Add(sum, tail)));
    for (int i = 0; i < last; i += kWidth) store(hn::Mul(load_floats(output + i), share), output + i);
    store_within(hn::Mul(tail, share), output, last, length);
    output += length;
  }
}

void normalize(const Rows& rows, const float* scale, const float* bias, float epsilon) {
  const int length = rows.length;
  float* output = rows.output;
  for (const std::int64_t offset : rows.offsets) {
    const float* row = rows.input + offset;
    Floats sum = splat(0);
    for (int i = 0; i < length; i += kWidth) sum = hn::Add(sum, load_within(row, i, length, splat(0)));
    const Floats mean = hn::Div(hn::SumOfLanes(kF32, sum), splat(length));
    Floats squares = splat(0);
    for (int i = 0; i < length; i += kWidth) {
      const Floats distance = hn::Sub(load_within(row, i, length, mean), mean);
      squares = hn::MulAdd(distance, distance, squares);
    }
    const Floats gain = splat(1 / std::sqrt(hn::GetLane(hn::SumOfLanes(kF32, squares)) / length + epsilon));
    for (int i = 0; i < length; i += kWidth) {
      const Floats standard = hn::Mul(hn::Sub(load_floats(row + i), mean), gain);
      store_within(hn::MulAdd(standard, load_floats(scale + i), load_floats(bias + i)), output, i, length);
    }
    output += length;
  }
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

std::pair<float, float> range_of_rows(Isa isa, const Rows& rows) { return SPOTTER_FOR_ISA(isa, range)(rows); }

void softmax_rows(Isa isa, const Rows& rows) { SPOTTER_FOR_ISA(isa, softmax)(rows); }

void normalize_rows(Isa isa, const Rows& rows, const float* scale, const float* bias, float epsilon) {
  SPOTTER_FOR_ISA(isa, normalize)(rows, scale, bias, epsilon);
}

}  // namespace spotter::engine
#endif
