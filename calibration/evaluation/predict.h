#pragma once

#include <memory>
#include <string>
#include <vector>

#include "calibration/datasets/dataset.h"
#include "calibration/metrics/prediction.h"
#include "pipeline/network/network.h"

namespace spotter::calibration {

using NetworkPointer = std::shared_ptr<const pipeline::Network>;

// Accuracy is defined over findings from this score up. Agreement needs only comparison_floor(), and
// that is quicker.
inline constexpr float kAccuracyFloor = 0.001f;

// A detector's findings from `floor` up, or a classifier's best five.
pipeline::Thresholds scoring_thresholds(Task task, float floor);

// Runs each network on each readable frame, which is decoded once. All results hold the same frames.
std::vector<Predictions> predict(const std::vector<NetworkPointer>& networks, const Dataset& dataset,
                                 Job& job, const std::string& stage, float floor = kAccuracyFloor);

}  // namespace spotter::calibration
