#include "pipeline/scene/outline.h"

#include <algorithm>
#include <cmath>

namespace spotter::pipeline {

bool Outline::is_relative() const {
  return std::ranges::all_of(points, [](Point point) { return point.x <= 1 && point.y <= 1; });
}

std::vector<Point> Outline::in_pixels(Size frame) const {
  std::vector<Point> scaled = points;
  if (!is_relative()) return scaled;
  for (Point& point : scaled) point = {point.x * frame.width, point.y * frame.height};
  return scaled;
}

bool contains(std::span<const Point> polygon, Point point) {
  bool inside = false;
  Point from = polygon.back();
  for (const Point to : polygon) {
    if ((from.y > point.y) != (to.y > point.y) &&
        point.x < from.x + (point.y - from.y) * (to.x - from.x) / (to.y - from.y)) {
      inside = !inside;
    }
    from = to;
  }
  return inside;
}

float signed_distance(Point from, Point to, Point point) {
  const Point along{to.x - from.x, to.y - from.y};
  return (along.x * (point.y - from.y) - along.y * (point.x - from.x)) /
         std::sqrt(along.x * along.x + along.y * along.y);
}

Point anchor_of(const Box& box, Anchor anchor, Size frame) {
  const auto inside = [](float position, int length) {
    return std::max(0.0f, std::min(position, static_cast<float>(length) - 1.5f));
  };
  return {inside(box.x + box.width / 2, frame.width),
          inside(box.y + (anchor == Anchor::bottom ? box.height : box.height / 2), frame.height)};
}

}  // namespace spotter::pipeline
