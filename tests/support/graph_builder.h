#pragma once

#include <random>

#include "engine/graph/graph.h"

namespace spotter::testing {

// Floats from `low` to `high`, or integers over their type's whole range (at most 16 bits of it).
engine::Tensor random_tensor(const engine::TensorType& type, unsigned seed, float low = -1, float high = 1);
// One for each input of a prepared graph.
std::vector<engine::Tensor> random_inputs(const engine::Graph& graph, unsigned seed = 1);
// The largest difference, as a share of the largest expected magnitude. Infinite if the types differ or
// a value is NaN.
float relative_error(const engine::Tensor& actual, const engine::Tensor& expected);
// The operators of the graph's nodes, in order.
std::vector<std::string> operators_of(const engine::Graph& graph);

struct ConvOptions {
  std::int64_t kernel = 3;
  std::int64_t stride = 1;
  std::int64_t group = 1;
  std::int64_t dilation = 1;
  std::int64_t pad = -1;  // on every side; by default, half of the kernel's reach
  bool bias = true;
  bool quantized = false;  // s8 weights with a scale for each filter, under a DequantizeLinear
};

// Builds small graphs with seeded random weights. Each call gives the name of the tensor that it adds.
//   GraphBuilder b;
//   Graph graph = b.prepared({b.op("Relu", {b.conv(b.input({1, 3, 8, 8}), 16, {.stride = 2})})});
class GraphBuilder {
 public:
  using Attributes = decltype(engine::Node::attributes);
  using Names = std::vector<std::string>;

  explicit GraphBuilder(unsigned seed = 1, int opset = engine::kOpset) : random_(seed), opset_(opset) {}

  std::string input(engine::Shape shape, engine::DataType element = engine::DataType::f32);
  std::string constant(engine::Tensor value);
  std::string scalar(float value);
  std::string integers(const std::vector<std::int64_t>& values);
  std::string random(engine::Shape shape, float low = -1, float high = 1);

  // `name` may have a domain, as in "com.microsoft.QLinearAdd".
  std::string op(const std::string& name, Names inputs, Attributes attributes = {});
  Names op_with_outputs(const std::string& name, Names inputs, int outputs, Attributes attributes = {});

  // The weights are scaled so that results are about as large as the input.
  std::string conv(const std::string& x, std::int64_t filters, const ConvOptions& options = {});
  std::string batch_norm(const std::string& x);
  std::string silu(const std::string& x);
  // QuantizeLinear and DequantizeLinear: with one scale, or with one for each channel.
  std::string qdq(const std::string& x, float scale, int zero_point,
                  engine::DataType type = engine::DataType::u8);
  std::string qdq(const std::string& x, const std::vector<float>& scales,
                  const std::vector<std::int64_t>& zero_points, engine::DataType type = engine::DataType::u8);

  engine::Shape shape_of(const std::string& tensor) const;
  // As it was built, and after prepare().
  engine::Graph graph(Names outputs) const;
  engine::Graph prepared(Names outputs) const;

 private:
  std::string next_name(const std::string& kind);

  engine::Graph graph_;
  std::mt19937 random_;
  int opset_;
  int names_ = 0;
};

}  // namespace spotter::testing
