#pragma once

#include <string_view>

#include "calibration/metrics/estimate.h"
#include "calibration/metrics/prediction.h"

// The one figure by which models are compared against labels: top-1 or COCO mAP, as a fraction.
namespace spotter::calibration {

// "top1" or "map".
std::string_view accuracy_name(Task task);

// Unset if no frame has a label that counts.
std::optional<Estimate> estimate_accuracy(Task task, const Predictions& predictions, Sampling sampling);

// The accuracy of `after` less that of `before`, paired: both hold the same frames.
std::optional<Estimate> accuracy_change(Task task, const Predictions& before, const Predictions& after,
                                        Sampling sampling);

}  // namespace spotter::calibration
