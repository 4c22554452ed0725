#pragma once

#include <string>

#include "calibration/evaluation/evaluation.h"

namespace spotter::calibration {

// One page that needs no other file, no network and no script. The job reads the worst frames again.
std::string html_report(const Evaluation& evaluation, Job& job);

}  // namespace spotter::calibration
