#pragma once

#include <vector>

#include "pipeline/frame/frame.h"
#include "pipeline/input/taps.h"

namespace spotter::pipeline {

// Scales one component, a line of the target at a time. Lines run along the stored picture's rows.
class ComponentScaler {
 public:
  ComponentScaler(const FrameFormat& format, const Transform& transform, int component);

  // Writes sample values, in whole groups of outputs.
  void scale_line(const Component& component, int line, float* values) const;

 private:
  Taps rows_;
  RowLayout layout_;
  std::vector<TapGroup> sweeps_;
  size_t groups_ = 0;
  int drop_bits_ = 0;
  float unit_ = 0;  // undoes both fixed-point weights and the dropped bits
};

// The tables for one format and one transform.
struct ScalePlan {
  ScalePlan(const FrameFormat& format, const Transform& transform);

  FrameFormat format;
  Transform transform;
  std::vector<ComponentScaler> components;
};

}  // namespace spotter::pipeline
