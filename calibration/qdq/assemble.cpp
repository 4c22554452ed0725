#include "calibration/qdq/assemble.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace spotter::calibration {
namespace {

template <typename Field>
auto field_of(const std::vector<Coding>& codings, Field field) {
  std::vector<std::decay_t<std::invoke_result_t<Field, const Coding&>>> values;
  std::ranges::transform(codings, std::back_inserter(values), field);
  return values;
}

std::string steps_name(const std::string& name, int axis) {
  return axis == 1 ? name + "/steps" : fmt::format("{}/steps{}", name, axis);
}

class Assembler {
 public:
  Assembler(const Placement& placement, const Parameters& parameters)
      : placement_(placement), source_(placement.graph()), parameters_(parameters), graph_(source_) {
    graph_.nodes.clear();
    for (const Channels& stored : placement.stored()) {
      if (!placement.holds_pixels(stored)) held_.emplace(stored.tensor, stored);
    }
    for (const auto& [channels, view] : placement.views()) {
      if (!placement.holds_pixels(channels)) held_.emplace(channels.tensor, channels);
      view_nodes_.insert(view.nodes.begin(), view.nodes.end());
    }
  }

  engine::Graph build() && {
    std::map<const engine::Node*, const Layer*> layers;
    for (const Layer& layer : placement_.layers()) layers[layer.node] = layers[layer.bias_node] = &layer;
    for (const engine::Node& node : source_.nodes) {
      const auto layer = layers.find(&node);
      if (layer == layers.end()) {
        add_float_node(node);
      } else if (layer->second->node == &node) {
        add_layer(*layer->second);
      }
    }
    return std::move(graph_);
  }

 private:
  std::string add_constant(const std::string& name, const engine::Tensor& value) {
    graph_.constants[name] = value;
    return name;
  }

  template <typename T>
  std::string add_list(const std::string& name, const std::vector<T>& values) {
    return add_constant(name, engine::Tensor::of({std::ssize(values)}, values));
  }

  std::string add_node(const std::string& op, std::vector<std::string> inputs, const std::string& output) {
    graph_.nodes.push_back({.op = op, .inputs = std::move(inputs), .outputs = {output}, .name = output});
    return output;
  }

  std::string add_along(int axis, const std::string& op, std::vector<std::string> inputs,
                        const std::string& output) {
    const bool per_channel = graph_.constant(inputs[1])->rank() > 0;
    add_node(op, std::move(inputs), output);
    if (per_channel) graph_.nodes.back().attributes["axis"] = std::int64_t{axis};
    return output;
  }

  // `input` combined with one value for each of `channels`.
  std::string add_per_channel(const std::string& op, const std::string& input, const Channels& channels,
                              const std::vector<float>& values, const std::string& output) {
    engine::Shape shape(source_.type_of(channels.tensor).shape.size(), 1);
    shape[channels.axis] = std::ssize(values);
    return add_node(op, {input, add_constant(output + "/by", engine::Tensor::of(shape, values))}, output);
  }

  void add_quantization(const Channels& stored, const std::string& name) {
    const auto& codings = parameters_.codings.at(stored);
    std::string value = stored.tensor;
    // Pixels less a mean such as 127.5 lie between the steps, and are moved onto them.
    if (placement_.holds_pixels(stored) && std::ranges::any_of(codings, &Coding::offset)) {
      const auto shifts = field_of(codings, [](const Coding& coding) { return -coding.offset; });
      value = add_per_channel("Add", value, stored, shifts, name + "/shifted");
    }
    const auto factors = field_of(codings, [](const Coding& coding) { return 1 / coding.step; });
    value = add_per_channel("Mul", value, stored, factors, name + "/equalized");

    auto zero_points = field_of(codings, &Coding::zero_point);
    const bool shared = std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
    if (shared) zero_points.resize(1);
    const engine::Shape shape = shared ? engine::Shape{} : engine::Shape{std::ssize(zero_points)};
    const std::vector<float> ones(zero_points.size(), 1);
    const auto scale = add_constant(name + "/scale", engine::Tensor::of(shape, ones));
    const auto zero_point = add_constant(name + "/zero_point", engine::Tensor::of(shape, zero_points));
    value = add_along(stored.axis, "QuantizeLinear", {value, scale, zero_point}, name + "/quantized");
    add_along(stored.axis, "DequantizeLinear", {value, scale, zero_point}, name);
  }

  void add_view(const ChannelView& view, int axis) {
    std::vector<std::string> inputs;
    for (const Channels& input : view.inputs) inputs.push_back(in_steps(input));
    for (const engine::Node* original : view.nodes) {
      engine::Node node = *original;
      node.name = steps_name(node.name, axis);
      std::ranges::copy(inputs, node.inputs.begin());
      for (auto& output : node.outputs) made_.insert(output = steps_name(output, axis));
      inputs = {node.outputs[0]};
      graph_.nodes.push_back(std::move(node));
    }
  }

  // The 8-bit tensor, counted in steps from its zero point.
  std::string in_steps(const Channels& channels) {
    std::string name = steps_name(channels.tensor, channels.axis);
    if (!made_.insert(name).second) return name;
    const auto view = placement_.views().find(channels);
    if (view == placement_.views().end()) {
      add_quantization(channels, name);
    } else {
      add_view(view->second, channels.axis);
    }
    return name;
  }

  // The 8-bit tensor in its original unit.
  std::string restored(const Channels& channels) {
    std::string name = channels.tensor + "/restored";
    if (!made_.insert(name).second) return name;
    const auto steps = field_of(codings_of(placement_, parameters_, channels), &Coding::step);
    return add_per_channel("Mul", in_steps(channels), channels, steps, name);
  }

  // Float and binary layers and the decode tail read exact values, so the float views stay as they are.
  // Whatever stands between layers reads 8 bits where there are any.
  void add_float_node(const engine::Node& original) {
    engine::Node node = original;
    const bool is_layer = is_product(node) || node.op == "Binarize";
    if (placement_.feeds_a_layer(original) && !is_layer && !view_nodes_.contains(&original)) {
      for (auto& input : node.inputs) {
        if (const auto held = held_.find(input); held != held_.end()) input = restored(held->second);
      }
    }
    graph_.nodes.push_back(std::move(node));
  }

  void add_layer(const Layer& layer) {
    const QuantizedWeights& weights = parameters_.weights.at(layer.name());
    const std::string prefix = layer.node->outputs[0] + "/weights";
    engine::Node node = *layer.node;
    node.inputs = {in_steps(layer.input)};
    node.inputs.push_back(
        add_along(layer.output_axis, "DequantizeLinear",
                  {add_constant(prefix + "/quantized", weight_tensor(source_, layer, weights.rows)),
                   add_list(prefix + "/scale", weights.scales),
                   add_list(prefix + "/zero_point", std::vector<std::int8_t>(layer.outputs))},
                  prefix));
    const std::string bias = add_list(prefix + "/bias", weights.bias);
    if (node.op != "MatMul") {
      node.inputs.push_back(bias);
      graph_.nodes.push_back(std::move(node));
      return;
    }
    const std::string sum = (layer.bias_node ? layer.bias_node : layer.node)->outputs[0];
    const std::string product = node.outputs[0] = sum + "/product";
    graph_.nodes.push_back(std::move(node));
    add_node("Add", {product, bias}, sum);
    graph_.nodes.back().name = layer.bias_node ? layer.bias_node->name : bias;
  }

  const Placement& placement_;
  const engine::Graph& source_;
  const Parameters& parameters_;
  engine::Graph graph_;
  std::map<std::string, Channels> held_;  // the feature tensors that exist in 8 bits
  std::set<const engine::Node*> view_nodes_;
  std::set<std::string> made_;
};

}  // namespace

engine::Graph assemble(const Placement& placement, const Parameters& parameters) {
  return Assembler(placement, parameters).build();
}

std::vector<Coding> codings_of(const Placement& placement, const Parameters& parameters,
                               const Channels& channels) {
  std::vector<Coding> codings;
  for (const Origin& origin : placement.origins(channels)) {
    codings.push_back(parameters.codings.at(*origin.stored)[origin.channel]);
  }
  return codings;
}

}  // namespace spotter::calibration
