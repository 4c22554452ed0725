#pragma once

#include <cstdint>
#include <vector>

#include "engine/runtime/session.h"
#include "pipeline/input/transform.h"

namespace spotter::pipeline {

// A dead band is so many levels, whatever the picture's contrast, so it holds for one light only.
class LightWatch {
 public:
  // Whether `picture`, a part of the input, is in a light that the stream has not had lately. A camera whose
  // exposure swings with each passing car has had them all.
  bool sees_new_light(const engine::PixelBuffer& input, const Rect& picture);

 private:
  struct Light {
    double level = 0;
    std::int64_t last_frame = 0;
  };

  std::int64_t frame_ = 0;
  std::vector<Light> known_;
};

}  // namespace spotter::pipeline
