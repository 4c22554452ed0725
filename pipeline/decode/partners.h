#pragma once

#include "pipeline/decode/overlap.h"

// What it takes for two models, or two ways to run one, to agree on a frame.
namespace spotter::pipeline {

// A detection from the first score up needs a partner from the second up. Changes of score count from there
// too.
inline constexpr float kConfidentScore = 0.4f;
inline constexpr float kPartnerScore = 0.25f;
// A partner below this is lost.
inline constexpr float kLowestPartnerScore = 0.05f;

// For detections of one class.
inline bool are_in_one_place(const Box& a, const Box& b) { return iou(a, b) >= 0.5f; }

}  // namespace spotter::pipeline
