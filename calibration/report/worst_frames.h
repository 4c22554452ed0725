#pragma once

#include <string>

#include "calibration/evaluation/evaluation.h"

namespace spotter::calibration {

// The frames with the most mistakes, or without labels the most disagreement, with their boxes drawn in.
std::string worst_frames_html(const Evaluation& evaluation, Job& job);

}  // namespace spotter::calibration
