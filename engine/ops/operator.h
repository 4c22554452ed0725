#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace spotter::engine {

// A node's inputs in order; null stands for an omitted optional one.
using Inputs = std::span<const Tensor* const>;

// The definition of an operator: its shapes, and its result by plain loops. Constant folding and
// the tests of the fast kernels rely on it, and so does any node that has no fast kernel.
struct Operator {
  std::string_view name;
  // Checks the node and gives the type of each output. Only constant inputs have data here.
  std::vector<TensorType> (*infer)(const Node& node, Inputs inputs);
  // Writes every element of `outputs`, which have the inferred types.
  void (*evaluate)(const Node& node, Inputs inputs, std::span<Tensor> outputs);
  // So many inputs, from the first on, are never null.
  size_t required_inputs = 1;
};

// Null when the engine has no such operator.
const Operator* find_operator(const Node& node);

// "Conv" for an operator of ONNX's own domain, and "com.microsoft.QGemm" for another's.
std::string qualified_name(const Node& node);
// Such as "Conv node 'stem'", for messages.
std::string describe(const Node& node);

// Operator::infer, with the checks that all nodes share: one type for each of the node's outputs.
std::vector<TensorType> infer_types(const Node& node, Inputs inputs);
// Infers, allocates and evaluates.
std::vector<Tensor> evaluate(const Node& node, Inputs inputs);

}  // namespace spotter::engine
