#pragma once

#include <span>
#include <vector>

#include "pipeline/input/row_kernels.h"
#include "pipeline/input/transform.h"

namespace spotter::pipeline {

// The scaling along one axis of a stored component.
struct Axis {
  int start = 0;  // of the source, in upright pixels
  int length = 0;
  int outputs = 0;
  int stored_length = 0;
  bool flipped = false;
  int shrink = 0;  // a sample covers 1 << shrink pixels
  Filter filter = Filter::bilinear;
};

struct Tap {
  int sample = 0;
  int weight = 0;  // those of one output add up to kWeightOne
};

// The samples that make each output along an axis.
class Taps {
 public:
  explicit Taps(const Axis& axis);

  int outputs() const { return static_cast<int>(starts_.size()) - 1; }
  // In rising order of samples, each once.
  std::span<const Tap> of(int output) const {
    return {taps_.data() + starts_[output], taps_.data() + starts_[output + 1]};
  }

 private:
  void add(const Axis& axis, int pixel, int weight);

  std::vector<Tap> taps_;
  std::vector<int> starts_{0};
};

// How samples lie in a row.
struct RowLayout {
  int step = 1;
  int sample_bytes = 1;
  int bytes = 0;  // from the first sample to the end of the last
};

// The taps as sweeps over a row, one after the other, each of groups_for(taps.outputs()) groups. No window
// reaches past the row, unless the row is shorter than a window.
std::vector<TapGroup> lay_out_sweeps(const Taps& taps, const RowLayout& row);

constexpr int groups_for(int outputs) { return (outputs + kGroupOutputs - 1) / kGroupOutputs; }

}  // namespace spotter::pipeline
