#pragma once

#include <memory>

#include "pipeline/frame/frame.h"
#include "pipeline/input/transform.h"

namespace spotter::pipeline {

// Turns a frame upright, scales it and then converts its colour, in one pass over the decoder's planes.
// It keeps its tables for the last few formats, and allocates only when it meets a new one. One thread
// uses it at a time.
class Resampler {
 public:
  Resampler();
  ~Resampler();

  // Writes transform.target of the canvas, and leaves the rest as it is.
  void resample(const Frame& frame, const Transform& transform, const AnyCanvas& canvas);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The whole frame, upright, stretched to `size` by area. For people to look at.
RgbPicture to_rgb(const Frame& frame, Size size);
inline RgbPicture to_rgb(const Frame& frame) { return to_rgb(frame, frame.format.upright()); }

}  // namespace spotter::pipeline
