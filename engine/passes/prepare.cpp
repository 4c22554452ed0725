#include "engine/passes/prepare.h"

#include <array>
#include <unordered_set>

#include "common/error.h"
#include "engine/graph/limits.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

// Patterns are matched before anything is folded into convolutions, which would take them apart.
constexpr Rewriter::Rule kSimplifications[] = {
    drop_idle_node,      name_output_directly,   merge_rearrangements,
    drop_requantization, merge_equal_quantizers, fuse_gated_activation,
    fuse_hard_sigmoid,   fuse_layer_norm,        fold_into_layer_norm};
// Thresholds take in what they can before weights do, which keeps a binary layer's ties exact.
constexpr Rewriter::Rule kBinarizations[] = {binarize_comparison, drop_straight_through,
                                             binarize_sign,       fold_into_levels,
                                             fold_into_threshold, binarize_before_joining};
constexpr Rewriter::Rule kFolds[] = {fold_into_convolution, fold_into_matrix_product, fold_input_scale,
                                     fold_padding,          pool_spatial_mean,        merge_rearrangements,
                                     drop_requantization};

void apply_until_stable(Rewriter& rewriter, std::span<const Rewriter::Rule> rules) {
  // A sweep shortens a chain by one node, so without a bound a long chain would take quadratic time.
  constexpr int kMaxSweeps = 16;
  int sweeps = 0;
  while (sweeps < kMaxSweeps && rewriter.sweep(rules)) ++sweeps;
}

bool may_binarize(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op == "Binarize" || node.op == "Sign" || node.op.starts_with("Greater") ||
           node.op.starts_with("Less");
  });
}

TensorType fixed_input(const std::string& name, TensorType type, const Shape& given) {
  if (!given.empty()) type.shape = given;
  if (type.shape.size() > kMaxRank)
    fail("input '{}' has {} dimensions, over the limit of {}", name, type.shape.size(), kMaxRank);
  if (!type.shape.empty() && type.shape[0] < 0) type.shape[0] = 1;
  if (std::ranges::any_of(type.shape, [](std::int64_t size) { return size < 0; })) {
    fail("input '{}' has the open shape {}; state its size as \"input.size\" in a model card", name,
         to_string(type.shape));
  }
  in_context("input '" + name + "'", [&] { return element_count(type.shape); });
  if (is_float(type.element)) type.element = DataType::f32;
  return type;
}

void fix_inputs(Graph& graph, const std::vector<Shape>& shapes) {
  if (shapes.size() > graph.inputs.size())
    fail("the model takes {} input(s), not {}", graph.inputs.size(), shapes.size());
  std::map<std::string, TensorType> types;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const std::string& name = graph.inputs[i];
    types[name] = fixed_input(name, graph.type_of(name), i < shapes.size() ? shapes[i] : Shape());
  }
  graph.types = std::move(types);
}

// Each output of a node gets a name, and each output of the graph a node.
void complete_outputs(Graph& graph, Rewriter& rewriter) {
  for (Node& node : graph.nodes) {
    for (auto& name : node.outputs) {
      if (name.empty()) name = rewriter.fresh_name(node.name + "/unused");
    }
  }
  for (const auto& name : graph.outputs) {
    auto entry = graph.constants.extract(name);
    if (!entry) continue;
    graph.nodes.insert(graph.nodes.begin(), {"Constant", {}, {name}, {{"value", entry.mapped()}}, name});
  }
}

void check_activation_memory(const Graph& graph) {
  const Wiring wiring(graph);
  std::uint64_t alive = 0;
  for (const auto& name : graph.inputs) alive += graph.type_of(name).bytes();
  std::uint64_t peak = alive;
  for (const Node& node : graph.nodes) {
    for (const auto& name : node.outputs) alive += graph.type_of(name).bytes();
    peak = std::max(peak, alive);
    for (const auto& name : std::unordered_set(node.inputs.begin(), node.inputs.end())) {
      if (wiring.producer(name) && wiring.consumers(name).back() == &node && !wiring.is_output(name)) {
        alive -= graph.type_of(name).bytes();
      }
    }
  }
  if (peak > kMaxActivationBytes) {
    fail("the model needs {} MiB for its tensors, over the limit of {} MiB; use a smaller input size",
         peak / kMiB, kMaxActivationBytes / kMiB);
  }
}

}  // namespace

Graph prepare(Graph graph, const std::vector<Shape>& input_shapes) {
  name_nodes(graph);
  sort_nodes(graph);
  remove_unused(graph);
  fix_inputs(graph, input_shapes);
  Rewriter rewriter(graph);
  for (const auto& [name, value] : graph.constants) rewriter.define_constant(name, value);
  complete_outputs(graph, rewriter);
  rewriter.import();
  apply_until_stable(rewriter, kSimplifications);
  if (may_binarize(graph)) {
    apply_until_stable(rewriter, kBinarizations);
    rewriter.sweep(std::array{level_binary_weights});
    if (rewriter.sweep(std::array{split_ternary_input})) apply_until_stable(rewriter, kBinarizations);
  }
  apply_until_stable(rewriter, kFolds);
  name_nodes(graph);
  check_activation_memory(graph);
  return graph;
}

}  // namespace spotter::engine
