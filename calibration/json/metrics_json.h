#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/metrics/agreement.h"
#include "common/json/json_file.h"

namespace spotter::calibration {

// Null if unset.
Json number_json(std::optional<double> number);

// Sets `key` to the value and `key`_interval to [low, high], or both to null.
void put_estimate(Json& object, const std::string& key, const std::optional<Estimate>& estimate);

// "agreement", "score_error" and "published_agreement" with their intervals, the counts behind them, and
// "agreement_by_class".
void put_agreement(Json& object, const Agreement& agreement, const std::vector<std::string>& classes);

// As the labels of a message.
Json findings_json(const std::vector<Finding>& findings, Task task, const std::vector<std::string>& classes);

}  // namespace spotter::calibration
