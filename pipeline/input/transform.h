#pragma once

#include "pipeline/card/card.h"
#include "pipeline/decode/label.h"
#include "pipeline/frame/picture.h"

namespace spotter::pipeline {

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  bool operator==(const Rect&) const = default;
};

// OpenCV's INTER_LINEAR and INTER_AREA, with which models are trained and scored.
enum class Filter { bilinear, area };

// Which part of the upright frame fills which part of a model's input. The resampler applies it and
// boxes return through it, so the two cannot disagree about rounding.
struct Transform {
  Size frame;
  Rect source;  // in the frame
  Rect target;  // in the input; the rest of the input is bars
  Filter filter = Filter::bilinear;

  Point to_frame(Point point) const;
  // Clipped to the frame.
  Box to_frame(const Box& box) const;

  bool operator==(const Transform&) const = default;
};

// How `spec` fits `region` of a frame into an input.
Transform fit(Size frame, Rect region, Size input, const InputSpec& spec);

inline Rect whole(Size size) { return {0, 0, size.width, size.height}; }

}  // namespace spotter::pipeline
