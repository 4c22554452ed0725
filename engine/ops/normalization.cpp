#include <cmath>
#include <numeric>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

Types infer_softmax(const Node& node, Inputs inputs) {
  require_floats(inputs);
  resolve_axis(node.integer("axis", -1), inputs[0]->rank());
  return {inputs[0]->type()};
}

void softmax_line(const float* x, float* y, std::int64_t end, std::int64_t step, bool logarithm) {
  float peak = -INFINITY;
  for (std::int64_t i = 0; i < end; i += step) peak = std::max(peak, x[i]);
  double sum = 0;
  for (std::int64_t i = 0; i < end; i += step) sum += y[i] = std::exp(x[i] - peak);
  const float factor = logarithm ? std::log(sum) : 1 / sum;
  for (std::int64_t i = 0; i < end; i += step) y[i] = logarithm ? x[i] - peak - factor : y[i] * factor;
}

void evaluate_softmax(const Node& node, Inputs inputs, Outputs outputs) {
  const AroundAxis around(inputs[0]->shape(), resolve_axis(node.integer("axis", -1), inputs[0]->rank()));
  const std::int64_t block_size = around.size * around.inner;
  const bool logarithm = node.op == "LogSoftmax";
  const float* x = inputs[0]->as<float>().data();
  float* y = outputs[0].as<float>().data();
  for (std::int64_t block = 0; block < around.outer; ++block, x += block_size, y += block_size) {
    for (std::int64_t lane = 0; lane < around.inner; ++lane)
      softmax_line(x + lane, y + lane, block_size, around.inner, logarithm);
  }
}

struct Moments {
  Moments(std::span<const float> x, float epsilon) {
    const double exact_mean = std::accumulate(x.begin(), x.end(), 0.0) / x.size();
    double squares = 0;
    for (const float value : x) squares += (value - exact_mean) * (value - exact_mean);
    mean = exact_mean;
    inverse_deviation = 1 / std::sqrt(squares / x.size() + epsilon);
  }

  float mean, inverse_deviation;
};

float epsilon_of(const Node& node) {
  const float epsilon = node.real("epsilon", 1e-5f);
  if (!(epsilon >= 0)) fail("epsilon is {} and must not be negative", epsilon);
  return epsilon;
}

Shape layer_shape(const Node& node, const Shape& input) {
  return {input.begin() + resolve_axis(node.integer("axis", -1), input.size()), input.end()};
}

// A scale or a bias without the leading ones that it may have.
Tensor layer_parameter(const Tensor& given) {
  const Shape& shape = given.shape();
  return given.reshaped(
      {std::ranges::find_if(shape, [](std::int64_t size) { return size != 1; }), shape.end()});
}

Types infer_layer_norm(const Node& node, Inputs inputs) {
  require_floats(inputs);
  epsilon_of(node);
  const Shape layer = layer_shape(node, inputs[0]->shape());
  if (element_count(layer) == 0) fail("its input is empty");
  for (const Tensor* parameter : inputs.subspan(1)) {
    if (parameter) require_broadcast(layer_parameter(*parameter).shape(), layer);
  }
  TensorType statistics = inputs[0]->type();
  std::fill_n(statistics.shape.rbegin(), layer.size(), 1);
  Types types(std::clamp<size_t>(node.outputs.size(), 1, 3), statistics);
  types[0] = inputs[0]->type();
  return types;
}

void evaluate_layer_norm(const Node& node, Inputs inputs, Outputs outputs) {
  Tensor scales(DataType::f32, layer_shape(node, inputs[0]->shape()));
  Tensor biases(scales.type());
  broadcast_into(layer_parameter(*inputs[1]), scales);
  if (const Tensor* given = optional_input(inputs, 2)) broadcast_into(layer_parameter(*given), biases);
  const std::span<const float> scale = scales.as<float>();
  const std::span<const float> bias = biases.as<float>();
  const std::span<const float> all = inputs[0]->as<float>();
  const float epsilon = epsilon_of(node);
  float* y = outputs[0].as<float>().data();
  for (size_t row = 0; row * scale.size() < all.size(); ++row) {
    const auto x = all.subspan(row * scale.size(), scale.size());
    const Moments moments(x, epsilon);
    for (size_t i = 0; i < x.size(); ++i)
      *y++ = (x[i] - moments.mean) * moments.inverse_deviation * scale[i] + bias[i];
    if (outputs.size() > 1) outputs[1].as<float>()[row] = moments.mean;
    if (outputs.size() > 2) outputs[2].as<float>()[row] = moments.inverse_deviation;
  }
}

Types infer_instance_norm(const Node& node, Inputs inputs) {
  require_floats(inputs);
  require_rank(*inputs[0], 3);
  require_count(inputs[1], inputs[0]->shape()[1], "scale");
  require_count(inputs[2], inputs[0]->shape()[1], "bias");
  epsilon_of(node);
  return {inputs[0]->type()};
}

void evaluate_instance_norm(const Node& node, Inputs inputs, Outputs outputs) {
  const AroundAxis around(inputs[0]->shape(), 1);
  float* y = outputs[0].as<float>().data();
  for (std::int64_t plane = 0; plane < around.outer * around.size; ++plane) {
    const auto x = inputs[0]->as<float>().subspan(plane * around.inner, around.inner);
    const Moments moments(x, epsilon_of(node));
    const float scale = inputs[1]->as<float>()[plane % around.size] * moments.inverse_deviation;
    const float bias = inputs[2]->as<float>()[plane % around.size];
    for (const float value : x) *y++ = (value - moments.mean) * scale + bias;
  }
}

Types infer_local_response(const Node& node, Inputs inputs) {
  require_floats(inputs);
  require_rank(*inputs[0], 3);
  if (node.integer("size", 0) < 1) fail("size must be 1 or more");
  return {inputs[0]->type()};
}

void evaluate_local_response(const Node& node, Inputs inputs, Outputs outputs) {
  const auto [batch, channels, area] = AroundAxis(inputs[0]->shape(), 1);
  const std::int64_t size = node.integer("size", 1);
  const float alpha = node.real("alpha", 1e-4f) / size;
  const float beta = node.real("beta", 0.75f);
  const float bias = node.real("bias", 1);
  const float* x = inputs[0]->as<float>().data();
  float* y = outputs[0].as<float>().data();
  for (std::int64_t image = 0; image < batch; ++image, x += channels * area) {
    for (std::int64_t c = 0; c < channels; ++c, y += area) {
      std::fill_n(y, area, bias);
      for (std::int64_t k = std::max<std::int64_t>(c - (size - 1) / 2, 0);
           k <= std::min(c + size / 2, channels - 1); ++k) {
        for (std::int64_t i = 0; i < area; ++i) y[i] += alpha * x[k * area + i] * x[k * area + i];
      }
      for (std::int64_t i = 0; i < area; ++i) y[i] = x[c * area + i] * std::pow(y[i], -beta);
    }
  }
}

constexpr Operator kNormalizationOperators[] = {
    {"InstanceNormalization", infer_instance_norm, evaluate_instance_norm, 3},
    {"LayerNormalization", infer_layer_norm, evaluate_layer_norm, 2},
    {"LogSoftmax", infer_softmax, evaluate_softmax},
    {"LRN", infer_local_response, evaluate_local_response},
    {"Softmax", infer_softmax, evaluate_softmax},
};

}  // namespace

std::span<const Operator> normalization_operators() { return kNormalizationOperators; }

}  // namespace spotter::engine
