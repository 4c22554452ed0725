#include "calibration/qdq/channels.h"

#include <algorithm>
#include <numeric>

#include "engine/ops/operator.h"

namespace spotter::calibration {
namespace {

using engine::Graph;
using engine::Node;
using engine::Shape;
using engine::Tensor;

std::vector<int> in_order(int count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

ChannelView keeping_channels(const Graph& graph, const Node& node, int input_axis) {
  const Channels input{node.inputs[0], input_axis};
  return {{&node}, {input}, in_order(channel_count(graph, input))};
}

std::optional<ChannelView> concat_view(const Graph& graph, const Node& node, const Channels& output) {
  const auto rank = static_cast<std::int64_t>(graph.type_of(output.tensor).shape.size());
  if ((node.integer("axis", 0) + rank) % rank != output.axis) return std::nullopt;
  ChannelView view{{&node}, {}, in_order(channel_count(graph, output))};
  for (const auto& input : node.inputs) {
    if (graph.constant(input)) return std::nullopt;
    view.inputs.push_back({input, output.axis});
  }
  return view;
}

// Which channels a Slice or Split picks: the operator itself is applied to the channels' numbers.
std::vector<int> picked_channels(const Graph& graph, const Node& node, const Channels& output) {
  const auto along_axis = [&](const std::string& tensor) {
    Shape shape(graph.type_of(tensor).shape.size(), 1);
    shape[output.axis] = channel_count(graph, {tensor, output.axis});
    return Tensor(engine::DataType::f32, shape);
  };
  Tensor numbers = along_axis(node.inputs[0]);
  std::iota(numbers.as<float>().begin(), numbers.as<float>().end(), 0.0f);
  std::vector<const Tensor*> inputs;
  for (const auto& input : node.inputs) inputs.push_back(inputs.empty() ? &numbers : graph.constant(input));
  std::vector<Tensor> results;
  for (const auto& result : node.outputs) results.push_back(along_axis(result));
  engine::find_operator(node)->evaluate(node, inputs, results);
  const auto picked =
      results[std::ranges::find(node.outputs, output.tensor) - node.outputs.begin()].integers();
  return {picked.begin(), picked.end()};
}

std::optional<ChannelView> slice_view(const Graph& graph, const Node& node, const Channels& output) {
  Shape before = graph.type_of(node.inputs[0]).shape;
  const Shape& after = graph.type_of(output.tensor).shape;
  const bool drops_channels = before[output.axis] != after[output.axis];
  before[output.axis] = after[output.axis];
  if (before == after) {
    return ChannelView{{&node}, {{node.inputs[0], output.axis}}, picked_channels(graph, node, output)};
  }
  if (drops_channels) return std::nullopt;
  return keeping_channels(graph, node, output.axis);
}

// [N, G*K, H, W] -> [N, G, K, H, W] -> [N, K, G, H, W] -> [N, G*K, H, W]
std::optional<ChannelView> shuffle_view(const Graph& graph, const engine::Wiring& wiring, const Node& join,
                                        const Channels& output) {
  const Node* swap = wiring.producer(join.inputs[0]);
  if (output.axis != 1 || !swap || swap->op != "Transpose") return std::nullopt;
  const Node* divide = wiring.producer(swap->inputs[0]);
  if (!divide || divide->op != "Reshape") return std::nullopt;
  const Shape& whole = graph.type_of(output.tensor).shape;
  const Shape& grouped = graph.type_of(swap->inputs[0]).shape;
  if (grouped.size() < 3 || grouped[0] != whole[0] || grouped[1] * grouped[2] != whole[1])
    return std::nullopt;
  std::vector<std::int64_t> swapping(grouped.size());
  std::iota(swapping.begin(), swapping.end(), 0);
  std::swap(swapping[1], swapping[2]);
  if (swap->integers("perm") != swapping || graph.type_of(divide->inputs[0]).shape != whole)
    return std::nullopt;

  ChannelView view{{divide, swap, &join}, {{divide->inputs[0], 1}}, in_order(static_cast<int>(whole[1]))};
  for (int& place : view.order)
    place = static_cast<int>(place % grouped[1] * grouped[2] + place / grouped[1]);
  return view;
}

// An axis survives a reshape if the input has one of the same size and stride.
std::optional<ChannelView> reshape_view(const Graph& graph, const Node& node, const Channels& output) {
  const auto size_and_stride = [&](const std::string& tensor, int axis) {
    const std::span<const std::int64_t> shape = graph.type_of(tensor).shape;
    return std::pair(shape[axis], engine::element_count(shape.subspan(axis + 1)));
  };
  for (int axis = 0; axis < graph.type_of(node.inputs[0]).shape.size(); ++axis) {
    if (size_and_stride(node.inputs[0], axis) == size_and_stride(output.tensor, output.axis)) {
      return keeping_channels(graph, node, axis);
    }
  }
  return std::nullopt;
}

ChannelView transpose_view(const Graph& graph, const Node& node, const Channels& output) {
  const auto permutation = node.integers("perm");
  const int reversed = static_cast<int>(graph.type_of(output.tensor).shape.size()) - 1 - output.axis;
  return keeping_channels(graph, node,
                          permutation.empty() ? reversed : static_cast<int>(permutation[output.axis]));
}

bool picks_neighbours(const Graph& graph, const Node& node, const Channels& output) {
  const bool picks = (node.op == "MaxPool" && node.outputs.size() == 1 && output.axis == 1) ||
                     (node.op == "Resize" && node.text("mode", "nearest") == "nearest");
  return picks && channel_count(graph, {node.inputs[0], output.axis}) == channel_count(graph, output);
}

}  // namespace

int channel_count(const Graph& graph, const Channels& channels) {
  return static_cast<int>(graph.type_of(channels.tensor).shape[channels.axis]);
}

std::optional<ChannelView> view_behind(const Graph& graph, const engine::Wiring& wiring,
                                       const Channels& output) {
  const Node* node = wiring.producer(output.tensor);
  if (!node) return std::nullopt;
  const std::string& op = node->op;
  if (op == "Concat") return concat_view(graph, *node, output);
  if (op == "Slice" || op == "Split") return slice_view(graph, *node, output);
  if (op == "Transpose") return transpose_view(graph, *node, output);
  if (op == "Reshape" || op == "Flatten" || op == "Squeeze" || op == "Unsqueeze") {
    const auto shuffle = shuffle_view(graph, wiring, *node, output);
    return shuffle ? shuffle : reshape_view(graph, *node, output);
  }
  if (picks_neighbours(graph, *node, output)) return keeping_channels(graph, *node, output.axis);
  return std::nullopt;
}

}  // namespace spotter::calibration
