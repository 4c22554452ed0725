#pragma once

#include "engine/passes/rewriter.h"

namespace spotter::engine {

// How an operator, as files have it, becomes what engine/ops defines.
struct Lowering {
  std::string_view name;
  // Emits other nodes in the place of `node` and returns true, or returns false with `node` mended.
  bool (*apply)(Node& node, Rewriter& rewriter);
  size_t required_inputs = 1;
};

// Each lower_*.cpp defines one family.
using LoweringFamily = std::span<const Lowering>();
LoweringFamily opset_lowerings, shape_lowerings, composite_lowerings, quantized_lowerings,
    simulated_lowerings, einsum_lowerings, control_lowerings;

// Null when the operator has but one form, or is unknown.
const Lowering* find_lowering(const Node& node);

// For the first sweep: false if the node stands in a branch of an If that is not taken. An If keeps only
// the inputs from the branch that is.
bool settle_branches(Node& node, const Rewriter& rewriter);

// The shape under which one value for each place along `axis` broadcasts over a tensor of that rank.
Shape along_axis(std::int64_t count, int axis, size_t rank);

}  // namespace spotter::engine
