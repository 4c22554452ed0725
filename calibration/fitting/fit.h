#pragma once

#include "calibration/datasets/dataset.h"
#include "calibration/fitting/fit_options.h"
#include "calibration/qdq/parameters.h"
#include "calibration/qdq/placement.h"
#include "pipeline/card/card.h"

namespace spotter::calibration {

// Runs the float model once over `frames` and chooses every step and weight of the placement. They suit
// any placement of fewer layers too. The result does not depend on the number of cores.
Parameters fit_parameters(const pipeline::Card& card, const Placement& placement, const Dataset& frames,
                          const FitOptions& options, Job& job);

}  // namespace spotter::calibration
