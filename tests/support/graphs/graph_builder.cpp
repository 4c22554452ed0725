#include "tests/support/graph_builder.h"

#include <cmath>

#include "engine/passes/prepare.h"

namespace spotter::testing {

using engine::DataType;
using engine::Graph;
using engine::Shape;
using engine::Tensor;

Tensor random_tensor(const engine::TensorType& type, unsigned seed, float low, float high) {
  std::mt19937 random(seed);
  Tensor values(DataType::f32, type.shape);
  const bool is_float = engine::is_float(type.element);
  const unsigned levels = type.element == DataType::boolean ? 2 : 65536;
  for (float& value : values.as<float>()) {
    value = is_float ? low + (high - low) * (random() >> 8) * 0x1p-24f : random() % levels;
  }
  return values.converted(type.element);
}

std::vector<Tensor> random_inputs(const Graph& graph, unsigned seed) {
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const auto& name : graph.inputs) inputs.push_back(random_tensor(graph.type_of(name), seed++));
  return inputs;
}

float relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.type() != expected.type()) return INFINITY;
  const std::vector<float> got = actual.floats();
  const std::vector<float> wanted = expected.floats();
  float error = 0;
  float magnitude = 1e-30f;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(got[i] - wanted[i])) return INFINITY;
    error = std::max(error, std::abs(got[i] - wanted[i]));
    magnitude = std::max(magnitude, std::abs(wanted[i]));
  }
  return error / magnitude;
}

std::vector<std::string> operators_of(const Graph& graph) {
  std::vector<std::string> operators(graph.nodes.size());
  std::ranges::transform(graph.nodes, operators.begin(), &engine::Node::op);
  return operators;
}

std::string GraphBuilder::next_name(const std::string& kind) { return kind + std::to_string(names_++); }

std::string GraphBuilder::input(Shape shape, DataType element) {
  const std::string& name = graph_.inputs.emplace_back(next_name("input"));
  graph_.types[name] = {element, std::move(shape)};
  return name;
}

std::string GraphBuilder::constant(Tensor value) {
  return graph_.constants.emplace(next_name("constant"), std::move(value)).first->first;
}

std::string GraphBuilder::scalar(float value) { return constant(Tensor::of<float>({}, {value})); }

std::string GraphBuilder::integers(const std::vector<std::int64_t>& values) {
  return constant(Tensor::of({std::ssize(values)}, values));
}

std::string GraphBuilder::random(Shape shape, float low, float high) {
  return constant(random_tensor({DataType::f32, std::move(shape)}, random_(), low, high));
}

std::string GraphBuilder::op(const std::string& name, Names inputs, Attributes attributes) {
  return op_with_outputs(name, std::move(inputs), 1, std::move(attributes))[0];
}

GraphBuilder::Names GraphBuilder::op_with_outputs(const std::string& name, Names inputs, int outputs,
                                                  Attributes attributes) {
  const size_t dot = name.rfind('.');
  const bool own_domain = dot == std::string::npos;
  engine::Node node{own_domain ? name : name.substr(dot + 1), std::move(inputs), Names(outputs),
                    std::move(attributes)};
  node.domain = own_domain ? "" : name.substr(0, dot);
  node.opset = own_domain ? opset_ : 1;
  for (auto& output : node.outputs) output = next_name(node.op);
  node.name = node.outputs[0];
  return graph_.nodes.emplace_back(std::move(node)).outputs;
}

std::string GraphBuilder::conv(const std::string& x, std::int64_t filters, const ConvOptions& options) {
  using List = std::vector<std::int64_t>;
  const Shape shape{filters, shape_of(x)[1] / options.group, options.kernel, options.kernel};
  const float bound = std::sqrt(3.0f / (shape[1] * shape[2] * shape[3]));
  Names inputs{x};
  if (options.quantized) {
    inputs.push_back(op(
        "DequantizeLinear",
        {constant(random_tensor({DataType::f32, shape}, random_(), -127.9f, 127.9f).converted(DataType::s8)),
         random({filters}, 0.7f * bound / 127, 1.3f * bound / 127),
         constant(Tensor(DataType::s8, {filters}))},
        {{"axis", std::int64_t{0}}}));
  } else {
    inputs.push_back(random(shape, -bound, bound));
  }
  if (options.bias) inputs.push_back(random({filters}, -0.2f, 0.2f));
  const std::int64_t pad = options.pad >= 0 ? options.pad : (options.kernel - 1) * options.dilation / 2;
  return op("Conv", inputs,
            {{"strides", List(2, options.stride)},
             {"dilations", List(2, options.dilation)},
             {"pads", List(4, pad)},
             {"group", options.group}});
}

std::string GraphBuilder::batch_norm(const std::string& x) {
  const Shape channels{shape_of(x)[1]};
  return op("BatchNormalization",
            {x, random(channels, 0.5f, 1.5f), random(channels), random(channels), random(channels, 0.5f, 2)});
}

std::string GraphBuilder::silu(const std::string& x) { return op("Mul", {x, op("Sigmoid", {x})}); }

std::string GraphBuilder::qdq(const std::string& x, float scale, int zero_point, DataType type) {
  return qdq(x, std::vector{scale}, std::vector<std::int64_t>{zero_point}, type);
}

std::string GraphBuilder::qdq(const std::string& x, const std::vector<float>& scales,
                              const std::vector<std::int64_t>& zero_points, DataType type) {
  const Shape shape = scales.size() == 1 ? Shape{} : Shape{std::ssize(scales)};
  const std::string scale = constant(Tensor::of(shape, scales));
  const std::string zero = constant(Tensor::of(shape, zero_points).converted(type));
  return op("DequantizeLinear", {op("QuantizeLinear", {x, scale, zero}), scale, zero});
}

Shape GraphBuilder::shape_of(const std::string& tensor) const {
  return prepared({tensor}).type_of(tensor).shape;
}

Graph GraphBuilder::graph(Names outputs) const {
  Graph graph = graph_;
  graph.outputs = std::move(outputs);
  return graph;
}

Graph GraphBuilder::prepared(Names outputs) const { return engine::prepare(graph(std::move(outputs))); }

}  // namespace spotter::testing
