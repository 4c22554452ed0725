#pragma once

#include <span>
#include <vector>

#include "calibration/fitting/channel_statistics.h"
#include "calibration/fitting/fit_options.h"
#include "calibration/qdq/parameters.h"

namespace spotter::calibration {

// What a tensor's place in the network asks of its codings.
struct TensorUse {
  int depth = 1;                // see Placement::depth()
  bool one_zero_point = false;  // ONNX Runtime's integer matrix products need that
};

// The coding of each channel of a feature tensor. Every step is positive and finite, also for a channel
// that never fired.
std::vector<Coding> choose_codings(const std::vector<ChannelRecord>& records, const FitOptions& options,
                                   const TensorUse& use);

// The coding that stores each pixel as it is, from the records of a black and a white picture.
std::vector<Coding> pixel_codings(const std::vector<ChannelRecord>& records);

}  // namespace spotter::calibration
