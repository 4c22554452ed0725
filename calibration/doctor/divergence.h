#pragma once

#include <string>
#include <vector>

#include "calibration/datasets/dataset.h"
#include "pipeline/card/card.h"

namespace spotter::calibration {

// How far one layer's result in a quantized model is from the reference's: the root mean square of the
// difference, over that of the reference's values.
struct LayerDivergence {
  std::string layer;
  std::string operation;
  double error = 0;
  double error_before = 0;  // the largest among the nearest layers that feed it

  double added() const { return error - error_before; }
};

// For the convolutions and matrix products whose results have the same name in both models, those that add
// the most error first.
std::vector<LayerDivergence> find_divergence(const pipeline::Card& quantized, const pipeline::Card& reference,
                                             const Dataset& dataset, Job& job);

}  // namespace spotter::calibration
