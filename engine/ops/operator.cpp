#include "engine/ops/operator.h"

#include <unordered_map>

#include "engine/graph/limits.h"
#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {

const Operator* find_operator(const Node& node) {
  static const auto table = [] {
    std::unordered_map<std::string_view, const Operator*> by_name;
    for (Family* family :
         {unary_operators, binary_operators, layout_operators, indexing_operators, convolution_operators,
          pooling_operators, matrix_operators, reduction_operators, normalization_operators, resize_operators,
          sampling_operators, quantization_operators}) {
      for (const Operator& op : family()) by_name[op.name] = &op;
    }
    return by_name;
  }();
  const auto found = table.find(qualified_name(node));
  return found == table.end() ? nullptr : found->second;
}

std::string qualified_name(const Node& node) {
  return node.domain.empty() ? node.op : node.domain + "." + node.op;
}

std::string describe(const Node& node) { return fmt::format("{} node '{}'", node.op, node.name); }

std::vector<TensorType> infer_types(const Node& node, Inputs inputs) {
  const Operator* op = find_operator(node);
  if (!op) fail("the operator {} is not supported", qualified_name(node));
  for (size_t i = 0; i < op->required_inputs; ++i) {
    if (!optional_input(inputs, i)) fail("input {} is missing", i + 1);
  }
  std::vector<TensorType> types = op->infer(node, inputs);
  if (types.size() != node.outputs.size())
    fail("it has {} outputs and must have {}", node.outputs.size(), types.size());
  for (const TensorType& type : types) {
    if (type.shape.size() > kMaxRank) {
      fail("its result has {} dimensions, over the limit of {}", type.shape.size(), kMaxRank);
    }
    element_count(type.shape);
  }
  return types;
}

std::vector<Tensor> evaluate(const Node& node, Inputs inputs) {
  std::vector<Tensor> outputs;
  for (TensorType& type : infer_types(node, inputs)) outputs.emplace_back(std::move(type));
  if (std::ranges::any_of(outputs, &Tensor::count)) find_operator(node)->evaluate(node, inputs, outputs);
  return outputs;
}

}  // namespace spotter::engine
