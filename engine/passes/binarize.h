#pragma once

#include "engine/passes/patterns.h"

namespace spotter::engine {

// What a Binarize node does: `high` where the input passes the threshold, and `low` elsewhere.
struct Binarizer {
  // `node` may be null.
  static std::optional<Binarizer> of(const Node* node, const Rewriter& rewriter);

  // As Rewriter::replace and Rewriter::add.
  bool replace(const Node& origin, Rewriter& rewriter) const;
  std::string add(const Node& origin, Rewriter& rewriter) const;

  std::string input;
  Tensor threshold, low, high;
  bool strict;  // whether a value at the threshold gives `low`
};

Tensor scalar_tensor(float value);

// The size of each filter's weights, if they are all plus or minus that size, up to rounding.
std::optional<std::vector<float>> binary_sizes(const WeightedLayer& layer);

// Whether the tensor holds an exact zero only if rounding happens to give one. Blank input, padding, a
// ReLU and the whole sums of a binary layer give zeros as a rule; a trained shift after them does not.
bool is_zero_only_by_chance(const std::string& tensor, const Rewriter& rewriter);

}  // namespace spotter::engine
