#pragma once

#include <vector>

#include "calibration/quantizer/candidates.h"

namespace spotter::calibration {

struct RankedLayer {
  Layer layer;
  double harm = 0;  // the typical change of a score when this layer alone is quantized
};

// Gives the layers one by one, the most harmful first. A run of layers does at least the harm of each of
// them, so only the worst run is ever halved, and the first few layers take a few dozen trials.
class Ranking {
 public:
  // Judges on those of `frames` in which the model finds most. `candidates` and `job` must outlive this.
  Ranking(const Candidates& candidates, const std::vector<Layer>& layers, const Dataset& frames, Job& job);

  // At most once for each layer.
  RankedLayer next();

 private:
  struct Run {
    std::vector<Layer> layers;
    double harm = 0;
  };

  void choose_frames();
  void divide(const std::vector<Layer>& layers, size_t parts);

  const Candidates& candidates_;
  Job& job_;
  pipeline::Selection selection_;
  Dataset frames_;
  Predictions reference_;
  std::vector<Run> runs_;
  int trials_ = 0;
};

}  // namespace spotter::calibration
