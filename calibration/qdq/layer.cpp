#include "calibration/qdq/layer.h"

#include <set>

#include <optional>

namespace spotter::calibration {
namespace {

template <typename T>
std::vector<T> transposed(const std::vector<T>& matrix, size_t rows) {
  const size_t columns = matrix.size() / rows;
  std::vector<T> result(matrix.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column)
      result[column * rows + row] = matrix[row * columns + column];
  }
  return result;
}

bool is_bias(const engine::Tensor* tensor, int outputs) {
  return tensor && tensor->rank() > 0 && tensor->count() == outputs && tensor->shape().back() == outputs;
}

const engine::Tensor* bias_tensor(const engine::Graph& graph, const Layer& layer) {
  if (!layer.bias_node) return layer.node->has_input(2) ? graph.constant(layer.node->inputs[2]) : nullptr;
  const engine::Tensor* second = graph.constant(layer.bias_node->inputs[1]);
  return second ? second : graph.constant(layer.bias_node->inputs[0]);
}

const engine::Node* bias_addition(const engine::Graph& graph, const engine::Wiring& wiring, Layer layer) {
  const std::string& product = layer.node->outputs[0];
  layer.bias_node = wiring.sole_consumer(product);
  const bool adds_bias = layer.bias_node && layer.bias_node->op == "Add" &&
                         is_bias(bias_tensor(graph, layer), layer.outputs) &&
                         graph.type_of(layer.bias_node->outputs[0]) == graph.type_of(product);
  return adds_bias ? layer.bias_node : nullptr;
}

bool is_plain_product(const engine::Node& node) {
  return node.op == "MatMul" || (node.op == "Gemm" && node.integer("transA", 0) == 0 &&
                                 node.real("alpha", 1) == 1 && node.real("beta", 1) == 1);
}

std::optional<Layer> as_layer(const engine::Graph& graph, const engine::Wiring& wiring,
                              const engine::Node& node) {
  const engine::Tensor* weights = node.has_input(1) ? graph.constant(node.inputs[1]) : nullptr;
  if (!weights || weights->element() != engine::DataType::f32 || weights->count() == 0) return std::nullopt;
  const std::vector<int> sizes(weights->shape().begin(), weights->shape().end());
  Layer layer{.node = &node, .input = {node.inputs[0], 1}};
  if (node.op == "Conv" && sizes.size() == 4) {
    layer.groups = static_cast<int>(node.integer("group", 1));
    layer.kernel_height = sizes[2];
    layer.kernel_width = sizes[3];
  } else if (is_plain_product(node) && sizes.size() == 2) {
    layer.input.axis = static_cast<int>(graph.type_of(node.inputs[0]).shape.size()) - 1;
    layer.output_axis = node.integer("transB", 0) ? 0 : 1;
  } else {
    return std::nullopt;
  }
  layer.outputs = sizes[layer.output_axis];
  layer.group_channels = sizes[1 - layer.output_axis];
  layer.multiplications = engine::element_count(graph.type_of(node.outputs[0]).shape) * layer.row_length();
  if (node.op == "MatMul") layer.bias_node = bias_addition(graph, wiring, layer);
  if (node.has_input(2) && !is_bias(bias_tensor(graph, layer), layer.outputs)) return std::nullopt;
  return layer;
}

bool reads(const engine::Wiring& wiring, const engine::Node& node, std::string_view op) {
  const engine::Node* source = wiring.producer(node.inputs[0]);
  const std::set<std::string_view> rearranging{"Concat", "MaxPool", "Reshape", "Transpose"};
  if (source && rearranging.contains(source->op)) return reads(wiring, *source, op);
  return source && source->op == op;
}

}  // namespace

std::vector<Layer> find_layers(const engine::Graph& graph, const engine::Wiring& wiring) {
  std::vector<Layer> layers;
  for (const engine::Node& node : graph.nodes) {
    const auto layer = as_layer(graph, wiring, node);
    if (layer && !reads(wiring, node, "Softmax") && !reads(wiring, node, "Binarize"))
      layers.push_back(*layer);
  }
  return layers;
}

std::vector<float> weight_rows(const engine::Graph& graph, const Layer& layer) {
  const std::vector<float> weights = graph.constant(layer.node->inputs[1])->floats();
  return layer.output_axis == 0 ? weights : transposed(weights, layer.row_length());
}

std::vector<float> bias_of(const engine::Graph& graph, const Layer& layer) {
  const engine::Tensor* bias = bias_tensor(graph, layer);
  return bias ? bias->floats() : std::vector<float>(layer.outputs);
}

engine::Tensor weight_tensor(const engine::Graph& graph, const Layer& layer,
                             const std::vector<std::int8_t>& rows) {
  return engine::Tensor::of(graph.type_of(layer.node->inputs[1]).shape,
                            layer.output_axis == 0 ? rows : transposed(rows, layer.outputs));
}

}  // namespace spotter::calibration
