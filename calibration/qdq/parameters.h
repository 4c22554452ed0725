#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "calibration/qdq/channels.h"

namespace spotter::calibration {

// How one channel is held in 8 bits: value = (stored - zero_point) * step + offset.
struct Coding {
  float step = 1;
  std::uint8_t zero_point = 0;
  // The mean of what rounding loses, or the fraction of the card's mean that a zero point cannot hold.
  // The layers that read the channel make up for it in their biases.
  float offset = 0;
};

// A layer's weights for inputs counted in steps: each input channel's step is part of them.
struct QuantizedWeights {
  std::vector<std::int8_t> rows;
  std::vector<float> scales;  // one a row
  std::vector<float> bias;
};

struct Parameters {
  std::map<Channels, std::vector<Coding>> codings;  // of the stored tensors
  std::map<std::string, QuantizedWeights> weights;  // by the layer's name
};

}  // namespace spotter::calibration
