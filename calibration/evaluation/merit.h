#pragma once

#include <optional>
#include <vector>

#include "calibration/evaluation/predict.h"
#include "calibration/metrics/estimate.h"

// A figure for each frame that says how well a model does there. It serves to compare two settings of one
// model: being a plain sum, it tells them apart on far fewer frames than mAP or top-1 does.
namespace spotter::calibration {

// Findings below this score add next to nothing.
inline constexpr float kMeritFloor = 0.1f;

// Against labels, by Brier's rule: a finding of score s earns 2s - s^2 if right, and -s^2 if wrong.
// Without labels, s^2, which is what it would earn on average if its score were its chance to be right.
std::vector<double> merits(Task task, const Predictions& predictions);

// Without labels, for settings that can make a model confident of nonsense, as a wrong range does. Nonsense
// does not recur in the mirror image, so each view's scores stand in for the other's labels.
std::vector<double> merits_by_mirror(Task task, const Predictions& plain, const Predictions& mirrored);

// The gain of `after` over `before`, as a share of their mean size. Unset if neither found anything.
std::optional<Estimate> merit_gain(const std::vector<double>& before, const std::vector<double>& after,
                                   Sampling sampling);

}  // namespace spotter::calibration
