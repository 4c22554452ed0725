#pragma once

#include <vector>

#include "calibration/fitting/fit_options.h"
#include "calibration/fitting/input_moments.h"
#include "calibration/qdq/parameters.h"

namespace spotter::calibration {

// A layer's weights and bias for inputs that are coded as `inputs` says. `moments` has blocks if the
// rounding is compensated.
QuantizedWeights quantize_weights(const engine::Graph& graph, const Layer& layer,
                                  const std::vector<Coding>& inputs, const InputMoments& moments,
                                  const FitOptions& options);

}  // namespace spotter::calibration
