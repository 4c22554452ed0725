#pragma once

#include <optional>

namespace spotter::pipeline {

// What reuse between frames does for a stream.
struct ReuseReport {
  int dead_band = 0;  // near candidates, in eighths of an 8-bit step; 0 while the stream runs dense
  double saved = 0;   // the share of the model's work over the last few hundred frames, net of the samples
  // With dense execution, on the sampled frames so far.
  std::optional<double> agreement;
  std::optional<double> score_error;
};

}  // namespace spotter::pipeline
