#include "pipeline/decode/scan.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/decode/scan_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace spotter::pipeline::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Whole vectors, and the single lanes that finish what they leave.
using Wide = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;

size_t FindAtLeast(std::span<const float> values, size_t start, float floor) {
  const Wide d;
  size_t i = start;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto passing = hn::Ge(hn::LoadU(d, &values[i]), hn::Set(d, floor));
    if (!hn::AllFalse(d, passing)) return i + hn::FindFirstTrue(d, passing);
  }
  for (; i < values.size(); ++i) {
    if (values[i] >= floor) return i;
  }
  return values.size();
}

int IndexOfLargest(std::span<const float> values) {
  const Wide d;
  auto lanes = hn::Set(d, -INFINITY);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto next = hn::LoadU(d, &values[i]);
    lanes = hn::IfThenElse(hn::Gt(next, lanes), next, lanes);
  }
  float largest = hn::GetLane(hn::MaxOfLanes(d, lanes));
  for (; i < values.size(); ++i) largest = std::max(largest, values[i]);
  return static_cast<int>(FindAtLeast(values, 0, largest) % values.size());
}

// Folds the rows from `first` up to `last` into the maxima of some columns.
template <typename D>
HWY_INLINE void FoldRows(D d, const float* first, const float* last, size_t columns, float* maxima) {
  auto largest = hn::LoadU(d, maxima);
  for (const float* row = first; row < last; row += columns) {
    const auto next = hn::LoadU(d, row);
    largest = hn::IfThenElse(hn::Gt(next, largest), next, largest);
  }
  hn::StoreU(largest, d, maxima);
}

void ColumnMaxima(std::span<const float> table, std::span<float> maxima) {
  constexpr size_t kRowsAtOnce = 8;  // few enough streams for the prefetcher
  const size_t columns = maxima.size();
  const size_t lanes = hn::Lanes(Wide());
  std::ranges::fill(maxima, -INFINITY);
  for (size_t start = 0; start < table.size(); start += kRowsAtOnce * columns) {
    const float* first = table.data() + start;
    const float* last = table.data() + std::min(start + kRowsAtOnce * columns, table.size());
    size_t i = 0;
    for (; i + lanes <= columns; i += lanes) FoldRows(Wide(), first + i, last, columns, &maxima[i]);
    for (; i < columns; ++i) FoldRows(Single(), first + i, last, columns, &maxima[i]);
  }
}

float SumOfExponentials(std::span<const float> values, float shift) {
  const Wide d;
  const auto negligible = hn::Set(d, -80.0f);  // and within the range that Exp handles
  auto lanes = hn::Zero(d);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto shifted = hn::Sub(hn::LoadU(d, &values[i]), hn::Set(d, shift));
    lanes = hn::Add(lanes, hn::Exp(d, hn::Max(shifted, negligible)));
  }
  float sum = hn::GetLane(hn::SumOfLanes(d, lanes));
  for (; i < values.size(); ++i) sum += std::exp(values[i] - shift);
  return sum;
}

template <typename D>
HWY_INLINE bool OverlapAt(D d, const BoxColumns& boxes, size_t i, const Box& box, float group, float limit) {
  const auto left = hn::LoadU(d, &boxes.left[i]);
  const auto top = hn::LoadU(d, &boxes.top[i]);
  const auto right = hn::LoadU(d, &boxes.right[i]);
  const auto bottom = hn::LoadU(d, &boxes.bottom[i]);
  const auto width = hn::Sub(hn::Min(right, hn::Set(d, box.x + box.width)), hn::Max(left, hn::Set(d, box.x)));
  const auto height =
      hn::Sub(hn::Min(bottom, hn::Set(d, box.y + box.height)), hn::Max(top, hn::Set(d, box.y)));
  const auto shared = hn::Mul(hn::ZeroIfNegative(width), hn::ZeroIfNegative(height));
  const auto areas = hn::MulAdd(hn::Sub(right, left), hn::Sub(bottom, top), hn::Set(d, box.area()));
  const auto overlaps = hn::Gt(shared, hn::Mul(hn::Sub(areas, shared), hn::Set(d, limit)));
  return !hn::AllFalse(d, hn::And(overlaps, hn::Eq(hn::LoadU(d, &boxes.group[i]), hn::Set(d, group))));
}

bool AnyOverlap(const BoxColumns& boxes, const Box& box, float group, float limit) {
  const size_t count = boxes.left.size();
  const size_t lanes = hn::Lanes(Wide());
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    if (OverlapAt(Wide(), boxes, i, box, group, limit)) return true;
  }
  for (; i < count; ++i) {
    if (OverlapAt(Single(), boxes, i, box, group, limit)) return true;
  }
  return false;
}

}  // namespace spotter::pipeline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spotter::pipeline {

HWY_EXPORT(FindAtLeast);
HWY_EXPORT(IndexOfLargest);
HWY_EXPORT(ColumnMaxima);
HWY_EXPORT(SumOfExponentials);
HWY_EXPORT(AnyOverlap);

size_t find_at_least(std::span<const float> values, size_t start, float floor) {
  return HWY_DYNAMIC_DISPATCH(FindAtLeast)(values, start, floor);
}

int index_of_largest(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(IndexOfLargest)(values); }

void column_maxima(std::span<const float> table, std::span<float> maxima) {
  HWY_DYNAMIC_DISPATCH(ColumnMaxima)(table, maxima);
}

float sum_of_exponentials(std::span<const float> values, float shift) {
  return HWY_DYNAMIC_DISPATCH(SumOfExponentials)(values, shift);
}

bool any_overlap(const BoxColumns& boxes, const Box& box, float group, float limit) {
  return HWY_DYNAMIC_DISPATCH(AnyOverlap)(boxes, box, group, limit);
}

}  // namespace spotter::pipeline
#endif
