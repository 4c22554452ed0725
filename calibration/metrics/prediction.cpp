#include "calibration/metrics/prediction.h"

namespace spotter::calibration {

std::vector<Finding> findings_of(std::span<const pipeline::Label> labels) {
  std::vector<Finding> findings;
  findings.reserve(labels.size());
  for (const pipeline::Label& label : labels) {
    if (label.class_index == pipeline::Label::kNoClass) continue;
    findings.push_back({label.class_index, label.confidence, label.box.value_or(Box{})});
  }
  return findings;
}

}  // namespace spotter::calibration
