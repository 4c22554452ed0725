#include "calibration/metrics/classification.h"

#include <algorithm>

namespace spotter::calibration {

std::vector<Ratio> top_hits(const Predictions& predictions, size_t top) {
  std::vector<Ratio> hits(predictions.size());
  for (size_t i = 0; i < predictions.size(); ++i) {
    const auto& [index, findings, truths] = predictions[i];
    if (!truths || truths->empty()) continue;
    const auto best = std::span(findings).first(std::min(top, findings.size()));
    const bool hit = std::ranges::find_first_of(best, *truths, {}, &Finding::class_index,
                                                &Truth::class_index) != best.end();
    hits[i] = {hit ? 1.0 : 0.0, 1};
  }
  return hits;
}

}  // namespace spotter::calibration
