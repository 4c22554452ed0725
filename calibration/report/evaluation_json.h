#pragma once

#include <string>

#include "calibration/evaluation/evaluation.h"
#include "common/json/json_file.h"

namespace spotter::calibration {

Json model_json(const pipeline::Network& network);
// The format, and everything that was skipped or unmatched.
Json dataset_json(const Dataset& dataset);

Json evaluation_json(const Evaluation& evaluation);

// One line of JSON for each frame: its name and the model's findings.
std::string prediction_lines(const Evaluation& evaluation);

}  // namespace spotter::calibration
