#include "engine/lowering/layout.h"

#include <algorithm>
#include <numeric>

namespace spotter::engine {

Layout Layout::packed(const Shape& shape, const std::vector<int>& order) {
  Layout layout{shape, Strides(shape.size())};
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis], ++axis) {
    layout.strides[*axis] = shape[*axis] > 1 ? stride : 0;
  }
  return layout;
}

Layout Layout::row_major(const Shape& shape) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return packed(shape, order);
}

std::vector<int> Layout::order(int last) const {
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) {
    return axis == last ? -1 : strides[axis] == 0 ? INT64_MAX : std::abs(strides[axis]);
  });
  return axes;
}

std::optional<Layout> Layout::reshaped(const Shape& to) const {
  Layout result{to, Strides(to.size())};
  // What is left of a stretch of old axes that follow each other without a gap.
  std::int64_t size = 1;
  std::int64_t stride = 0;
  int old = rank();
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (to[axis] == 1) continue;
    while (size % to[axis] != 0) {
      if (shape[--old] == 1) continue;
      if (size == 1) stride = strides[old];
      if (strides[old] != size * stride) return std::nullopt;
      size *= shape[old];
    }
    result.strides[axis] = stride;
    stride *= to[axis];
    size /= to[axis];
  }
  return result;
}

Layout Layout::transposed(const Integers& permutation) const {
  Layout result;
  for (const std::int64_t axis : permutation) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::broadcast(const Shape& to) const {
  Layout result{to, strides};
  result.strides.insert(result.strides.begin(), to.size() - shape.size(), 0);
  return result;
}

std::vector<std::int64_t> Layout::offsets() const {
  std::vector<std::int64_t> offsets{0};
  for (int axis = rank() - 1; axis >= 0; --axis) {
    const size_t inner = offsets.size();
    offsets.resize(inner * shape[axis]);
    for (size_t i = inner; i < offsets.size(); ++i) offsets[i] = offsets[i - inner] + strides[axis];
  }
  return offsets;
}

Form Form::image(std::int64_t channels, std::int64_t height, std::int64_t width) {
  return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(channels),
          Layout::packed({1, channels, height, width}, {0, 2, 3, 1})};
}

Form Form::rows(const Layout& like, int axis) {
  const std::int64_t channels = like.shape[axis];
  return {1, static_cast<int>(element_count(like.shape) / channels), static_cast<int>(channels),
          Layout::packed(like.shape, like.order(axis))};
}

bool Form::separable() const { return element_count(channel_shape()) == channels; }

Shape Form::channel_shape() const {
  Shape shape = layout.shape;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (is_pixel_axis(axis)) shape[axis] = 1;
  }
  return shape;
}

Form Form::with_channels(const Shape& sizes) const {
  Form result{height, width, static_cast<int>(element_count(sizes)), Layout::row_major(sizes)};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (!is_pixel_axis(axis)) continue;
    result.layout.shape[axis] = layout.shape[axis];
    result.layout.strides[axis] = layout.strides[axis] / channels * result.channels;
  }
  return result;
}

std::vector<std::int64_t> Form::channel_offsets(const Strides& strides) const {
  const Shape shape = channel_shape();
  const auto own = Layout{shape, layout.strides}.offsets();
  const auto other = Layout{shape, strides}.offsets();
  std::vector<std::int64_t> offsets(channels);
  for (int i = 0; i < channels; ++i) offsets[own[i]] = other[i];
  return offsets;
}

std::optional<std::int64_t> Form::pixel_pitch(const Strides& strides) const {
  std::optional<std::int64_t> pitch;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (!is_pixel_axis(axis)) continue;
    const std::int64_t pixels = layout.strides[axis] / channels;
    if (!pitch) pitch = strides[axis] / pixels;
    if (strides[axis] != *pitch * pixels) return std::nullopt;
  }
  return pitch.value_or(channels);
}

}  // namespace spotter::engine
