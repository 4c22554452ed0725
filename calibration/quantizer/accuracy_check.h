#pragma once

#include <optional>
#include <string>

#include "calibration/evaluation/predict.h"
#include "calibration/metrics/estimate.h"

namespace spotter::calibration {

// What a quantized model loses on the check frames.
struct Measurement {
  // "map" or "top1" against labels. Without labels, "agreement" with FP32; for a classifier,
  // "weighted_agreement", in which a near tie that is broken the other way counts for little.
  std::string metric;
  bool labelled = false;
  size_t frames = 0;
  double reference = 0;  // the float model's figure
  Estimate drop;
  double allowance = 0;  // how much of the drop is put down to sampling noise
  std::optional<Estimate> agreement;
  std::optional<Estimate> score_error;

  bool meets(double max_drop) const;
};

// The float model's results on the check frames, to hold candidates against.
class AccuracyCheck {
 public:
  // Throws if these frames can prove nothing: the model finds nothing in them, or scores near zero.
  AccuracyCheck(const NetworkPointer& reference, Dataset frames, Job& job);

  Measurement measure(const NetworkPointer& candidate, const std::string& stage) const;

 private:
  Predictions predict_with(const NetworkPointer& network, const std::string& stage) const;

  Dataset frames_;
  Job& job_;
  Task task_;
  pipeline::Selection selection_;
  Predictions reference_;
  std::optional<Estimate> accuracy_;  // unset without labels
};

}  // namespace spotter::calibration
