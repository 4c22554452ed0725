// Operators that map each element by itself.
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

Types infer_same(const Node&, Inputs inputs) { return {inputs[0]->type()}; }

Types infer_float_map(const Node&, Inputs inputs) {
  require_type(inputs[0], DataType::f32);
  return {inputs[0]->type()};
}

Types infer_test(const Node&, Inputs inputs) { return {{DataType::boolean, inputs[0]->shape()}}; }

template <typename T, typename Function>
void map_elements(const Tensor& input, Tensor& output, Function function) {
  const Tensor x = input.converted(data_type_of<T>());
  Tensor y = working_tensor(output, data_type_of<T>());
  const T* in = x.as<T>().data();
  T* out = y.as<T>().data();
  const std::int64_t count = x.count();
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) out[i] = function(in[i]);
  convert(y, output);
}

template <float (*function)(float)>
void map_floats(const Node&, Inputs inputs, Outputs outputs) {
  map_elements<float>(*inputs[0], outputs[0], [](float x) { return function(x); });
}

template <float (*on_float)(float), std::int64_t (*on_integer)(std::int64_t)>
void map_numbers(const Node& node, Inputs inputs, Outputs outputs) {
  if (is_float(inputs[0]->element())) return map_floats<on_float>(node, inputs, outputs);
  map_elements<std::int64_t>(*inputs[0], outputs[0], on_integer);
}

template <typename T>
T relu_of(T x) {
  return std::max<T>(x, 0);
}
template <typename T>
T sign_of(T x) {
  return (x > 0) - (x < 0);
}
float negative_of(float x) { return -x; }
std::int64_t negative_of(std::int64_t x) { return -static_cast<std::uint64_t>(x); }
std::int64_t size_of_integer(std::int64_t x) { return x < 0 ? negative_of(x) : x; }
float reciprocal_of(float x) { return 1 / x; }
float sigmoid_of(float x) { return 1 / (1 + std::exp(-x)); }
float softplus_of(float x) { return relu_of(x) + std::log1p(std::exp(-std::abs(x))); }
float softsign_of(float x) { return x / (1 + std::abs(x)); }
float mish_of(float x) { return x * std::tanh(softplus_of(x)); }
float hard_swish_of(float x) { return x * std::clamp(x / 6 + 0.5f, 0.0f, 1.0f); }
float is_zero(float x) { return x == 0; }
float is_nan(float x) { return std::isnan(x); }
float exact_gelu_of(float x) { return 0.5f * x * (1 + std::erf(x / std::numbers::sqrt2_v<float>)); }
float tanh_gelu_of(float x) {
  constexpr float kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5f * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715f * x * x * x)));
}

void evaluate_is_infinite(const Node& node, Inputs inputs, Outputs outputs) {
  const bool positive = node.integer("detect_positive", 1) != 0;
  const bool negative = node.integer("detect_negative", 1) != 0;
  map_elements<float>(*inputs[0], outputs[0],
                      [=](float x) { return std::isinf(x) && (x > 0 ? positive : negative); });
}

Types infer_gelu(const Node& node, Inputs inputs) {
  choice(node, "approximate", {"none", "tanh"});
  return infer_float_map(node, inputs);
}

void evaluate_gelu(const Node& node, Inputs inputs, Outputs outputs) {
  const bool exact = node.text("approximate", "none") == "none";
  map_elements<float>(*inputs[0], outputs[0], exact ? exact_gelu_of : tanh_gelu_of);
}

Types infer_activation(const Node& node, Inputs inputs) {
  for (const char* name : {"alpha", "beta", "gamma"}) {
    if (!std::isfinite(node.real(name, 0))) fail("{} is not finite", name);
  }
  return infer_float_map(node, inputs);
}

void evaluate_leaky_relu(const Node& node, Inputs inputs, Outputs outputs) {
  const float alpha = node.real("alpha", 0.01f);
  map_elements<float>(*inputs[0], outputs[0],
                      [=](float x) { return std::max(x, 0.0f) + alpha * std::min(x, 0.0f); });
}

void evaluate_thresholded_relu(const Node& node, Inputs inputs, Outputs outputs) {
  const float alpha = node.real("alpha", 1);
  map_elements<float>(*inputs[0], outputs[0], [=](float x) { return x > alpha ? x : 0; });
}

void evaluate_hard_sigmoid(const Node& node, Inputs inputs, Outputs outputs) {
  const float alpha = node.real("alpha", 0.2f);
  const float beta = node.real("beta", 0.5f);
  map_elements<float>(*inputs[0], outputs[0],
                      [=](float x) { return std::clamp(alpha * x + beta, 0.0f, 1.0f); });
}

// Elu, Selu and Celu differ only in where their factors stand.
void evaluate_elu(const Node& node, Inputs inputs, Outputs outputs) {
  const bool scaled = node.op == "Selu";
  const float alpha = node.real("alpha", scaled ? 1.67326319f : 1);
  const float gamma = scaled ? node.real("gamma", 1.05070102f) : 1;
  const float width = node.op == "Celu" ? alpha : 1;
  map_elements<float>(*inputs[0], outputs[0],
                      [=](float x) { return gamma * (x > 0 ? x : alpha * std::expm1(x / width)); });
}

Types infer_clip(const Node& node, Inputs inputs) {
  for (const size_t bound : {1, 2}) {
    require_type(optional_input(inputs, bound), inputs[0]->element());
    require_count(optional_input(inputs, bound), 1, "bound");
  }
  return infer_same(node, inputs);
}

template <typename T>
void clip_as(Inputs inputs, Tensor& output) {
  const auto bound = [&](size_t index, T absent) {
    const Tensor* given = optional_input(inputs, index);
    return given ? given->converted(data_type_of<T>()).template as<T>()[0] : absent;
  };
  const T low = bound(1, std::numeric_limits<T>::lowest());
  const T high = bound(2, std::numeric_limits<T>::max());
  map_elements<T>(*inputs[0], output, [=](T x) { return std::min(std::max(x, low), high); });
}

void evaluate_clip(const Node&, Inputs inputs, Outputs outputs) {
  if (is_float(outputs[0].element())) return clip_as<float>(inputs, outputs[0]);
  clip_as<std::int64_t>(inputs, outputs[0]);
}

Types infer_cast(const Node& node, Inputs inputs) {
  const DataType to = from_onnx_code(node.integer("to", 0));
  return {{is_float(to) ? DataType::f32 : to, inputs[0]->shape()}};
}

void evaluate_cast(const Node&, Inputs inputs, Outputs outputs) { convert(*inputs[0], outputs[0]); }

constexpr Operator kUnaryOperators[] = {
    {"Abs", infer_same, map_numbers<fabsf, size_of_integer>},
    {"Acos", infer_float_map, map_floats<acosf>},
    {"Asin", infer_float_map, map_floats<asinf>},
    {"Atan", infer_float_map, map_floats<atanf>},
    {"Cast", infer_cast, evaluate_cast},
    {"Ceil", infer_float_map, map_floats<ceilf>},
    {"Celu", infer_activation, evaluate_elu},
    {"Clip", infer_clip, evaluate_clip},
    {"Cos", infer_float_map, map_floats<cosf>},
    {"Elu", infer_activation, evaluate_elu},
    {"Erf", infer_float_map, map_floats<erff>},
    {"Exp", infer_float_map, map_floats<expf>},
    {"Expm1", infer_float_map, map_floats<expm1f>},
    {"Floor", infer_float_map, map_floats<floorf>},
    {"Gelu", infer_gelu, evaluate_gelu},
    {"HardSigmoid", infer_activation, evaluate_hard_sigmoid},
    {"HardSwish", infer_float_map, map_floats<hard_swish_of>},
    {"Identity", infer_same, evaluate_cast},
    {"IsInf", infer_test, evaluate_is_infinite},
    {"IsNaN", infer_test, map_floats<is_nan>},
    {"LeakyRelu", infer_activation, evaluate_leaky_relu},
    {"Log", infer_float_map, map_floats<logf>},
    {"Log1p", infer_float_map, map_floats<log1pf>},
    {"Mish", infer_float_map, map_floats<mish_of>},
    {"Neg", infer_same, map_numbers<negative_of, negative_of>},
    {"Not", infer_test, map_floats<is_zero>},
    {"Reciprocal", infer_float_map, map_floats<reciprocal_of>},
    {"Relu", infer_same, map_numbers<relu_of, relu_of>},
    {"Round", infer_float_map, map_floats<rintf>},
    {"Selu", infer_activation, evaluate_elu},
    {"Sigmoid", infer_float_map, map_floats<sigmoid_of>},
    {"Sign", infer_same, map_numbers<sign_of, sign_of>},
    {"Sin", infer_float_map, map_floats<sinf>},
    {"Softplus", infer_float_map, map_floats<softplus_of>},
    {"Softsign", infer_float_map, map_floats<softsign_of>},
    {"Sqrt", infer_float_map, map_floats<sqrtf>},
    {"Tan", infer_float_map, map_floats<tanf>},
    {"Tanh", infer_float_map, map_floats<tanhf>},
    {"ThresholdedRelu", infer_activation, evaluate_thresholded_relu},
};

}  // namespace

std::span<const Operator> unary_operators() { return kUnaryOperators; }

}  // namespace spotter::engine
