#pragma once

#include "pipeline/decode/label.h"
#include "pipeline/decode/thresholds.h"

namespace spotter::pipeline {

// A square of 32 pixels.
inline Label candidate(float confidence, float x = 0) {
  return {.class_index = 0, .confidence = confidence, .box = Box{x, 64, 32, 32}};
}

inline Selection published_from(float threshold) { return {Thresholds{threshold}, {"person", "car"}}; }

}  // namespace spotter::pipeline
