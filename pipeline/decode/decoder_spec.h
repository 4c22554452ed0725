#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace spotter::pipeline {

// Width and height of each anchor of one head, in pixels of the model's input.
using Anchors = std::vector<std::array<float, 2>>;

// A card's "output". Each decoder's row in the table says which of these keys it takes.
struct DecoderSpec {
  std::string decoder;
  std::vector<std::string> tensors;  // the outputs to decode, by name; empty: all, in the file's order
  std::optional<float> nms_iou;      // unset: 0.45, or no suppression for rows that are already decoded
  bool nms_across_classes = false;
  std::vector<int> strides;  // empty: found from the number of rows
  std::vector<Anchors> anchors;
  std::vector<float> scale_x_y;  // one for all heads, or one each; empty: 1
  bool new_coords = false;
  bool normalized = false;                     // boxes are fractions of the input and not pixels
  std::vector<std::vector<float>> min_sizes;   // of SSD's square prior boxes at each stride
  std::vector<std::array<float, 4>> priors;    // or every prior box: centre and size, as fractions
  std::array<float, 2> variances{0.1f, 0.2f};  // of a prior box's centre and size

  bool operator==(const DecoderSpec&) const = default;
};

}  // namespace spotter::pipeline
