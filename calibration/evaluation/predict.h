#pragma once

#include <memory>
#include <string>
#include <vector>

#include "calibration/datasets/dataset.h"
#include "calibration/metrics/prediction.h"
#include "pipeline/path/workspace.h"

namespace spotter::calibration {

using NetworkPointer = std::shared_ptr<const pipeline::Network>;

// Accuracy is defined over findings from this score up. Agreement needs only comparison_floor(), and
// that is quicker.
inline constexpr float kAccuracyFloor = 0.001f;

// The network's own task. One that leaves its outputs to a script does what the dataset's labels ask for;
// without a script it gives no labels, which is an Error.
Task scoring_task(const pipeline::Network& network, const Dataset& dataset);

// Mirrored, a network sees left and right exchanged, and its boxes are turned back.
enum class View { plain, mirrored };

// A detector's findings from `floor` up, or a classifier's best five.
pipeline::Thresholds scoring_thresholds(Task task, float floor);

// Makes the sample the workspace's input. A captured frame is replayed as it was served.
void load_sample(pipeline::Workspace& workspace, const Sample& sample);

// Runs each network on each readable frame, which is decoded once. All results hold the same frames.
std::vector<Predictions> predict(const std::vector<NetworkPointer>& networks, const Dataset& dataset,
                                 Job& job, const std::string& stage, float floor = kAccuracyFloor,
                                 View view = View::plain);

}  // namespace spotter::calibration
