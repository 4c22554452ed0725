#include "calibration/qdq/padding_guard.h"

#include <algorithm>
#include <set>

#include "calibration/qdq/layer.h"

namespace spotter::calibration {
namespace {

// Depthwise layers and those that read the picture get other kernels, which are right.
bool is_at_risk(const engine::Graph& graph, const engine::Node& node) {
  return node.op == "Conv" && graph.type_of(node.inputs[1]).shape[1] > 1 &&
         graph.type_of(node.inputs[0]).shape[1] > 3 &&
         std::ranges::any_of(node.integers("pads"), [](std::int64_t pad) { return pad > 0; });
}

// The assembler writes one zero point for a tensor whose channels all have the same.
bool has_zero_points(const engine::Graph& graph, const engine::Node& dequantize) {
  return !graph.constant(dequantize.inputs[0]) && graph.constant(dequantize.inputs[2])->count() > 1;
}

engine::Node round_result(engine::Graph& graph, engine::Node& dequantize) {
  const std::string result = dequantize.outputs[0];
  dequantize.outputs[0] += "/whole";
  graph.types[dequantize.outputs[0]] = graph.type_of(result);
  return {.op = "Round", .inputs = dequantize.outputs, .outputs = {result}, .name = result + "/guard"};
}

}  // namespace

void guard_padded_convolutions(engine::Graph& graph) {
  std::set<std::string> exposed;
  std::vector<engine::Node> backwards;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    engine::Node node = graph.nodes[i];
    const bool reaches =
        std::ranges::any_of(node.outputs, [&](auto& name) { return exposed.contains(name); });
    if (is_at_risk(graph, node)) {
      exposed.insert(node.inputs[0]);
    } else if (reaches && node.op == "DequantizeLinear") {
      if (has_zero_points(graph, node)) backwards.push_back(round_result(graph, node));
    } else if (reaches && !is_product(node)) {
      exposed.insert(node.inputs.begin(), node.inputs.end());
    }
    backwards.push_back(std::move(node));
  }
  graph.nodes.assign(backwards.rbegin(), backwards.rend());
}

}  // namespace spotter::calibration
