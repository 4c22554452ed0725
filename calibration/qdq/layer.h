#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "calibration/qdq/channels.h"
#include "engine/graph/graph.h"

namespace spotter::calibration {

// A convolution or a product with a constant matrix, seen as `outputs` rows of weights.
struct Layer {
  const engine::Node* node = nullptr;
  const engine::Node* bias_node = nullptr;  // the Add that follows a MatMul
  Channels input;
  int outputs = 0;
  int groups = 1;
  int group_channels = 0;  // the input channels that one row reads
  int kernel_height = 1;
  int kernel_width = 1;
  int output_axis = 0;  // of the weight tensor: 1 where it is stored as [inputs, outputs]
  std::int64_t multiplications = 0;

  const std::string& name() const { return node->name; }
  bool is_convolution() const { return node->op == "Conv"; }
  int taps() const { return kernel_height * kernel_width; }
  int row_length() const { return group_channels * taps(); }
};

inline bool is_product(const engine::Node& node) {
  return node.op == "Conv" || node.op == "Gemm" || node.op == "MatMul";
}

// The layers of a prepared float graph that can run in INT8, in the graph's order. Binary layers are not
// among them, nor is one that only weighs a softmax's result, which is the decoding of a box.
std::vector<Layer> find_layers(const engine::Graph& graph, const engine::Wiring& wiring);

// [outputs][group_channels][taps]
std::vector<float> weight_rows(const engine::Graph& graph, const Layer& layer);
// Zeros where the layer has none.
std::vector<float> bias_of(const engine::Graph& graph, const Layer& layer);
// Rows in the shape and order of the layer's own weight tensor.
engine::Tensor weight_tensor(const engine::Graph& graph, const Layer& layer,
                             const std::vector<std::int8_t>& rows);

}  // namespace spotter::calibration
