#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/decode/decoder.h"
#include "pipeline/decode/label.h"

namespace spotter::calibration {

using pipeline::Box;
using pipeline::Task;

// What scoring needs of a label, in a sixth of the memory. A classifier's box is empty.
struct Finding {
  int class_index = 0;
  float score = 0;
  Box box;

  bool operator==(const Finding&) const = default;
};

// Without a classifier's fallback label.
std::vector<Finding> findings_of(std::span<const pipeline::Label> labels);

// An object that a person labelled, or with an empty box the class of a whole picture.
struct Truth {
  int class_index = 0;
  Box box;
  // Neither has to be found, and finding it is no mistake. A crowd's box holds many objects.
  bool crowd = false;
  bool difficult = false;

  bool counts() const { return !crowd && !difficult; }
  bool operator==(const Truth&) const = default;
};

// What a model made of one frame of a dataset.
struct Prediction {
  size_t index = 0;                          // of the frame in its dataset
  std::vector<Finding> findings;             // the most confident first
  std::optional<std::vector<Truth>> truths;  // unset where nobody labelled the frame
};

using Predictions = std::vector<Prediction>;

}  // namespace spotter::calibration
