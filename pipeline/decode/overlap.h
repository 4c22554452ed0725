#pragma once

#include <algorithm>

#include "pipeline/decode/label.h"

namespace spotter::pipeline {

inline float intersection_area(const Box& a, const Box& b) {
  const float width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const float height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  return std::max(width, 0.0f) * std::max(height, 0.0f);
}

// Intersection over union; 0 for two empty boxes.
inline float iou(const Box& a, const Box& b) {
  const float shared = intersection_area(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

}  // namespace spotter::pipeline
