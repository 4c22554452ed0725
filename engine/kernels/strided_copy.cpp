#include "engine/kernels/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace spotter::engine {
namespace {

using Quad = float __attribute__((vector_size(16)));

// Four by four items of four bytes, with the baseline vectors that every CPU has: memory sets the pace.
void transpose_quads(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step) {
  const auto in = [&](int i) {
    Quad row;
    std::memcpy(&row, from + i * from_step, sizeof row);
    return row;
  };
  const auto out = [&](int i, Quad row) { std::memcpy(to + i * to_step, &row, sizeof row); };
  const Quad a = __builtin_shufflevector(in(0), in(1), 0, 4, 1, 5);
  const Quad b = __builtin_shufflevector(in(2), in(3), 0, 4, 1, 5);
  const Quad c = __builtin_shufflevector(in(0), in(1), 2, 6, 3, 7);
  const Quad d = __builtin_shufflevector(in(2), in(3), 2, 6, 3, 7);
  out(0, __builtin_shufflevector(a, b, 0, 1, 4, 5));
  out(1, __builtin_shufflevector(a, b, 2, 3, 6, 7));
  out(2, __builtin_shufflevector(c, d, 0, 1, 4, 5));
  out(3, __builtin_shufflevector(c, d, 2, 3, 6, 7));
}

// `Bytes` is the size of an item where it is known early, and otherwise 0.
template <size_t Bytes>
void copy_items(const std::byte* from, std::byte* to, StridedCopy::Axis outer, StridedCopy::Axis inner,
                size_t bytes) {
  if (inner.size < 8 && inner.size < outer.size) std::swap(inner, outer);
  for (std::int64_t i = 0; i < outer.size; ++i, from += outer.from_stride, to += outer.to_stride) {
    for (std::int64_t j = 0; j < inner.size; ++j) {
      std::memcpy(to + j * inner.to_stride, from + j * inner.from_stride, Bytes == 0 ? bytes : Bytes);
    }
  }
}

// `down` is contiguous in the source and `across` in the destination.
void transpose_floats(const std::byte* from, std::byte* to, StridedCopy::Axis down,
                      StridedCopy::Axis across) {
  const std::int64_t whole_down = down.size / 4 * 4;
  const std::int64_t whole_across = across.size / 4 * 4;
  for (std::int64_t i = 0; i < whole_down; i += 4) {
    for (std::int64_t j = 0; j < whole_across; j += 4) {
      // There are more rows than the processor follows by itself.
      __builtin_prefetch(to + (i + j / 4 % 4) * down.to_stride + (across.size + j) * 4, 1, 2);
      __builtin_prefetch(from + (across.size + j + i / 4 % 4) * across.from_stride + i * 4, 0, 2);
      transpose_quads(from + i * 4 + j * across.from_stride, across.from_stride,
                      to + i * down.to_stride + j * 4, down.to_stride);
    }
  }
  copy_items<4>(from + whole_down * 4, to + whole_down * down.to_stride, {down.size % 4, 4, down.to_stride},
                across, 4);
  copy_items<4>(from + whole_across * across.from_stride, to + whole_across * 4,
                {whole_down, 4, down.to_stride}, {across.size % 4, across.from_stride, 4}, 4);
}

}  // namespace

StridedCopy::StridedCopy(std::vector<Axis> axes, size_t element_bytes) : item_bytes_(element_bytes) {
  std::erase_if(axes, [](const Axis& axis) { return axis.size == 1; });
  std::ranges::sort(axes, std::greater(), &Axis::to_stride);
  for (const Axis& axis : axes) {
    if (!outer_.empty() && outer_.back().from_stride == axis.size * axis.from_stride &&
        outer_.back().to_stride == axis.size * axis.to_stride) {
      outer_.back() = {outer_.back().size * axis.size, axis.from_stride, axis.to_stride};
    } else {
      outer_.push_back(axis);
    }
  }
  const auto take = [&](auto position) {
    const Axis axis = *position;
    outer_.erase(position);
    return axis;
  };
  const auto item = static_cast<std::int64_t>(item_bytes_);
  if (!outer_.empty() && outer_.back().from_stride == item && outer_.back().to_stride == item) {
    item_bytes_ *= take(outer_.end() - 1).size;
  }
  axes_ = outer_;
  // A slab spans the innermost axis of each side, and is cut along the longer of the two.
  if (!outer_.empty()) columns_ = take(outer_.end() - 1);
  if (!outer_.empty()) {
    rows_ = take(
        std::ranges::min_element(outer_, {}, [](const Axis& axis) { return std::abs(axis.from_stride); }));
  }
  if (columns_.size > rows_.size) std::swap(rows_, columns_);
  rows_per_slab_ =
      std::max<std::int64_t>(16, 16384 / std::max<std::int64_t>(1, columns_.size * item_bytes_) / 16 * 16);
}

std::int64_t StridedCopy::slabs() const {
  std::int64_t count = (rows_.size + rows_per_slab_ - 1) / rows_per_slab_;
  for (const Axis& axis : outer_) count *= axis.size;
  return count;
}

void StridedCopy::copy(const std::byte* from, std::byte* to, std::int64_t first_slab,
                       std::int64_t last_slab) const {
  const std::int64_t cuts = (rows_.size + rows_per_slab_ - 1) / rows_per_slab_;
  for (std::int64_t slab = first_slab; slab < last_slab; ++slab) {
    const std::int64_t row = slab % cuts * rows_per_slab_;
    std::int64_t from_offset = row * rows_.from_stride;
    std::int64_t to_offset = row * rows_.to_stride;
    std::int64_t rest = slab / cuts;
    for (auto axis = outer_.rbegin(); axis != outer_.rend(); rest /= axis->size, ++axis) {
      from_offset += rest % axis->size * axis->from_stride;
      to_offset += rest % axis->size * axis->to_stride;
    }
    copy_plane(from + from_offset, to + to_offset,
               {std::min(rows_per_slab_, rows_.size - row), rows_.from_stride, rows_.to_stride}, columns_,
               item_bytes_);
  }
}

std::optional<std::int64_t> StridedCopy::source_of(std::int64_t to) const {
  if (to < 0) return std::nullopt;
  std::int64_t from = 0;
  for (const Axis& axis : axes_) {
    if (to >= axis.size * axis.to_stride) return std::nullopt;
    from += to / axis.to_stride * axis.from_stride;
    to %= axis.to_stride;
  }
  return to < item_bytes_ ? std::optional(from + to) : std::nullopt;
}

void copy_plane(const std::byte* from, std::byte* to, StridedCopy::Axis outer, StridedCopy::Axis inner,
                size_t item_bytes) {
  if (inner.to_stride > outer.to_stride) std::swap(inner, outer);
  if (inner.from_stride == item_bytes && inner.to_stride == item_bytes)
    item_bytes *= std::exchange(inner.size, 1);
  if (item_bytes == 4 && outer.from_stride == 4 && inner.to_stride == 4)
    return transpose_floats(from, to, outer, inner);
  if (item_bytes == 1) return copy_items<1>(from, to, outer, inner, 1);
  if (item_bytes == 4) return copy_items<4>(from, to, outer, inner, 4);
  if (item_bytes == 16) return copy_items<16>(from, to, outer, inner, 16);
  copy_items<0>(from, to, outer, inner, item_bytes);
}

}  // namespace spotter::engine
