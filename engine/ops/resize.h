#pragma once

#include "engine/ops/operator.h"

namespace spotter::engine {

// What a Resize node does along one axis: output o is the sum, over k < taps, of
// weights[o * taps + k] * input[sources[o * taps + k]]. Nearest mode has one tap, of weight 1.
struct Resampling {
  std::int64_t taps = 1;
  std::vector<std::int64_t> sources;
  std::vector<float> weights;
};

// Only the shape of the first input is read.
Resampling resampling_of(const Node& node, Inputs inputs, int axis);

}  // namespace spotter::engine
