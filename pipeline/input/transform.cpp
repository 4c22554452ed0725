#include "pipeline/input/transform.h"

#include <algorithm>
#include <cmath>

namespace spotter::pipeline {
namespace {

// The largest size with the proportions of `shape` that fits into `room`, times `share`.
Size largest_within(Size room, Size shape, double share = 1) {
  const double scale = share * std::min(static_cast<double>(room.width) / shape.width,
                                        static_cast<double>(room.height) / shape.height);
  const auto side = [&](int length, int most) {
    return std::clamp(static_cast<int>(std::lround(length * scale)), 1, most);
  };
  return {side(shape.width, room.width), side(shape.height, room.height)};
}

Rect centred(Size size, Rect room) {
  return {room.x + (room.width - size.width) / 2, room.y + (room.height - size.height) / 2, size.width,
          size.height};
}

}  // namespace

Point Transform::to_frame(Point point) const {
  return {source.x + (point.x - target.x) * source.width / target.width,
          source.y + (point.y - target.y) * source.height / target.height};
}

Box Transform::to_frame(const Box& box) const {
  const auto corner = [&](Point in_input) {
    const Point point = to_frame(in_input);
    return Point{std::clamp<float>(point.x, 0, frame.width), std::clamp<float>(point.y, 0, frame.height)};
  };
  const Point first = corner({box.x, box.y});
  const Point last = corner({box.x + box.width, box.y + box.height});
  return {first.x, first.y, last.x - first.x, last.y - first.y};
}

Transform fit(Size frame, Rect region, Size input, const InputSpec& spec) {
  const Size shown{region.width, region.height};
  Transform transform{frame, region, whole(input)};
  switch (spec.resize) {
    case Resize::stretch:
      break;
    case Resize::letterbox:
      transform.target = centred(largest_within(input, shown), whole(input));
      break;
    case Resize::letterbox_corner:
      transform.target = whole(largest_within(input, shown));
      break;
    case Resize::crop:
      transform.source = centred(largest_within(shown, input, spec.crop), region);
      transform.filter = Filter::area;
      break;
  }
  return transform;
}

}  // namespace spotter::pipeline
