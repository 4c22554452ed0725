#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pipeline/decode/decoder.h"
#include "pipeline/scene/findings.h"

namespace spotter::pipeline {

// Averages a classifier's confidences over time, and tells when its answer changes.
class Smoother {
 public:
  Smoother(const std::vector<std::string>& classes, double smooth_s);

  // With which to decode a frame for smooth().
  const Selection& candidates() const { return candidates_; }
  // Replaces one frame's candidates by the labels of the averages.
  void smooth(std::vector<Label>& labels, const Selection& selection, double now_s);
  // Adds an event once the first label has differed from the last one announced for long enough.
  void watch(Findings& findings, double now_s);
  // Forgets the averages.
  void cut() { last_s_.reset(); }

 private:
  double smooth_s_;
  Selection candidates_;
  engine::Tensor averages_;
  std::unique_ptr<const Decoder> decoder_;  // of the averages
  std::optional<double> last_s_;

  std::string announced_;
  double announced_s_ = 0;
  std::string leading_;
  double leading_s_ = 0;
};

}  // namespace spotter::pipeline
