#pragma once

#include <optional>
#include <vector>

#include "engine/ops/support.h"

namespace spotter::engine {

// Where a tensor's elements lie in a flat array. An axis of size 1 has the stride 0.
struct Layout {
  Shape shape;
  Strides strides;

  // Without gaps, the axes nested in the given order, the outermost first.
  static Layout packed(const Shape& shape, const std::vector<int>& order);
  static Layout row_major(const Shape& shape);

  int rank() const { return static_cast<int>(shape.size()); }
  // The axes from the outermost to the innermost, but with `last`, if given, at the end.
  std::vector<int> order(int last = -1) const;
  // Nothing if the elements would have to move.
  std::optional<Layout> reshaped(const Shape& to) const;
  Layout transposed(const Integers& permutation) const;
  Layout broadcast(const Shape& to) const;
  // Of each element, in row-major order.
  std::vector<std::int64_t> offsets() const;

  bool operator==(const Layout&) const = default;
};

// A tensor as a picture: its layout counts in an imagined array of height x width x channels.
struct Form {
  int height = 1;
  int width = 1;
  int channels = 1;
  Layout layout;

  static Form image(std::int64_t channels, std::int64_t height, std::int64_t width);
  // One row of pixels, whose channels lie along `axis`.
  static Form rows(const Layout& like, int axis);

  bool is_pixel_axis(int axis) const {
    return layout.shape[axis] > 1 && layout.strides[axis] % channels == 0;
  }
  // No axis runs over both channels and pixels. What follows needs that.
  bool separable() const;
  // The tensor's shape with every pixel axis cut to one.
  Shape channel_shape() const;
  // The same pixels, under channel axes of the given sizes in row-major order.
  Form with_channels(const Shape& sizes) const;
  // Given the tensor's strides in some other array: each channel's offset there,
  std::vector<std::int64_t> channel_offsets(const Strides& strides) const;
  // and the distance from any pixel to the next, if there is such a thing.
  std::optional<std::int64_t> pixel_pitch(const Strides& strides) const;

  bool operator==(const Form&) const = default;
};

}  // namespace spotter::engine
