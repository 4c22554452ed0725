#include "engine/ops/interpreter.h"

#include "common/error.h"
#include "engine/ops/operator.h"

namespace spotter::engine {

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size())
    fail("the model takes {} inputs, not {}", graph.inputs.size(), inputs.size());
  std::map<std::string, Tensor> values = graph.constants;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& wanted = graph.type_of(graph.inputs[i]);
    if (inputs[i].type() != wanted) {
      fail("input '{}' must be {} {}, not {} {}", graph.inputs[i], to_string(wanted.element),
           to_string(wanted.shape), to_string(inputs[i].element()), to_string(inputs[i].shape()));
    }
    values[graph.inputs[i]] = inputs[i];
  }
  const Wiring wiring(graph);
  for (const Node& node : graph.nodes) {
    std::vector<const Tensor*> operands;
    operands.reserve(node.inputs.size());
    for (const auto& name : node.inputs) operands.push_back(name.empty() ? nullptr : &values.at(name));
    const auto results = in_context(describe(node), [&] { return evaluate(node, operands); });
    for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
    for (const auto& name : node.inputs) {
      if (!name.empty() && wiring.consumers(name).back() == &node && !wiring.is_output(name))
        values.erase(name);
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const auto& name : graph.outputs) outputs.push_back(values.at(name));
  return outputs;
}

}  // namespace spotter::engine
