#pragma once

#include <vector>

#include "calibration/metrics/estimate.h"
#include "calibration/metrics/prediction.h"

namespace spotter::calibration {

// For each frame, whether its true class is among the best `top`. An unlabelled frame is 0 of 0.
std::vector<Ratio> top_hits(const Predictions& predictions, size_t top);

}  // namespace spotter::calibration
