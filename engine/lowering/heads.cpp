#include "engine/lowering/heads.h"

#include <algorithm>
#include <optional>
#include <set>

#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

// Where the joined axis is in the node's outputs, if the node treats each place along it alike.
std::optional<int> axis_after(const Graph& graph, const Node& node, int axis) {
  static const std::set<std::string> kUnary{"Exp", "Relu", "Sigmoid", "Tanh"};
  const Shape& from = graph.type_of(node.inputs[0]).shape;
  const Shape& to = graph.type_of(node.outputs[0]).shape;
  if (kUnary.contains(node.op)) return axis;
  if (node.op == "Split" || node.op == "Softmax") {
    const int own = resolve_axis(node.integer("axis", node.op == "Split" ? 0 : -1), from.size());
    return own != axis ? std::optional(axis) : std::nullopt;
  }
  if (node.op == "Transpose" && node.has("perm")) {
    const Integers order = node.integers("perm");
    return std::ranges::find(order, axis) - order.begin();
  }
  if (node.op == "Conv" && axis > 1 && std::equal(from.begin() + 2, from.end(), to.begin() + 2)) {
    const bool pointwise = element_count(std::span(graph.type_of(node.inputs[1]).shape).subspan(2)) == 1;
    const Integers pads = node.integers("pads");
    return pointwise && std::ranges::count(pads, 0) == std::ssize(pads) ? std::optional(axis) : std::nullopt;
  }
  for (int i = 0; node.op == "Reshape" && i < std::ssize(to); ++i) {
    if (to[i] == from[axis] &&
        element_count(std::span(to).first(i)) == element_count(std::span(from).first(axis)))
      return i;
  }
  return std::nullopt;
}

}  // namespace

Graph join_heads_last(Graph graph) {
  const Graph original = graph;
  const Wiring wiring(original);
  graph.nodes.clear();

  std::map<std::string, Node> joins;
  for (const Node& node : original.nodes) {
    const auto join = node.inputs.empty() ? joins.end() : joins.find(node.inputs[0]);
    const int joined = join == joins.end() ? 0 : static_cast<int>(join->second.integer("axis", 0));
    const bool movable = join != joins.end() && wiring.sole_consumer(node.inputs[0]) == &node &&
                         std::ranges::count(node.inputs, node.inputs[0]) == 1 &&
                         std::ranges::count(node.outputs, "") == 0;
    const auto axis = movable ? axis_after(graph, node, joined) : std::nullopt;
    if (!axis) {
      graph.nodes.push_back(node);
      const bool of_heads =
          node.op == "Concat" && std::ranges::all_of(node.inputs, [&](const std::string& input) {
            return wiring.producer(input) != nullptr && wiring.producer(input)->op == "Reshape";
          });
      if (!of_heads) continue;
      Node& added = joins[node.outputs[0]] = node;
      added.attributes["axis"] =
          std::int64_t{resolve_axis(node.integer("axis", 0), graph.type_of(node.outputs[0]).shape.size())};
      continue;
    }
    std::erase_if(graph.nodes, [&](const Node& old) { return old.outputs == join->second.outputs; });
    std::vector<Node> later;
    for (const std::string& output : node.outputs) {
      later.push_back({"Concat", {}, {output}, {{"axis", std::int64_t{*axis}}}, join->second.name});
    }
    for (const std::string& head : join->second.inputs) {
      Node part = node;
      part.inputs[0] = head;
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        TensorType type = graph.type_of(node.outputs[i]);
        type.shape[*axis] = graph.type_of(head).shape[joined];
        part.outputs[i] += fmt::format("\n{}", later[i].inputs.size());
        graph.types[part.outputs[i]] = type;
        later[i].inputs.push_back(part.outputs[i]);
      }
      if (node.op == "Reshape" || node.op == "Split") part.inputs.resize(1);
      graph.nodes.push_back(std::move(part));
    }
    for (const Node& concat : later) graph.nodes.push_back(joins[concat.outputs[0]] = concat);
  }
  return graph;
}

}  // namespace spotter::engine
