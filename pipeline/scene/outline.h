#pragma once

#include <span>
#include <vector>

#include "pipeline/decode/label.h"
#include "pipeline/frame/picture.h"

namespace spotter::pipeline {

// The corners of a polygon, or the ends of a line, in the upright frame. If no coordinate is above 1 they are
// fractions of its size, and otherwise pixels.
struct Outline {
  std::vector<Point> points;

  bool is_relative() const;
  std::vector<Point> in_pixels(Size frame) const;
  bool operator==(const Outline&) const = default;
};

// By the even-odd rule.
bool contains(std::span<const Point> polygon, Point point);

// From the straight line through `from` and `to`; positive on the right of one who walks along it.
float signed_distance(Point from, Point to, Point point);

// The point of a box that zones, masks and lines go by.
enum class Anchor { bottom, centre };

// Just inside the frame, so that an object at its edge is in a zone that reaches that edge.
Point anchor_of(const Box& box, Anchor anchor, Size frame);

}  // namespace spotter::pipeline
