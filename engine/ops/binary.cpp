// Operators that combine the elements of tensors, with broadcasting.
#include <cmath>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

Types infer_power(const Node&, Inputs inputs) {
  if (inputs.size() != 2) fail("it has {} inputs and must have 2", inputs.size());
  return {{inputs[0]->element(), broadcast_shape(inputs[0]->shape(), inputs[1]->shape())}};
}

Types infer_arithmetic(const Node& node, Inputs inputs) {
  require_type(inputs[1], inputs[0]->element());
  return infer_power(node, inputs);
}

Types infer_comparison(const Node& node, Inputs inputs) {
  return {{DataType::boolean, infer_arithmetic(node, inputs)[0].shape}};
}

template <typename T>
using RowFunction = void(const T* a, const T* b, T* out, const Row& row);

template <int a_step, int b_step, auto function>
void combine_run(const float* a, const float* b, float* out, std::int64_t length) {
#pragma omp simd
  for (std::int64_t i = 0; i < length; ++i) out[i] = function(a[i * a_step], b[i * b_step]);
}

template <typename T, auto function>
void combine_row(const T* a, const T* b, T* out, const Row& row) {
  const auto [length, start, step] = row;
  // Steps that the compiler knows let it use vectors.
  if constexpr (std::is_same_v<T, float>) {
    if (step[0] == 1 && step[1] == 1) return combine_run<1, 1, function>(a, b, out, length);
    if (step[0] == 1 && step[1] == 0) return combine_run<1, 0, function>(a, b, out, length);
  }
  for (std::int64_t i = 0; i < length; ++i) out[i] = function(a[i * step[0]], b[i * step[1]]);
}

template <typename T>
void combine_as(Inputs inputs, Tensor& output, RowFunction<T>* function) {
  const Tensor a = inputs[0]->converted(data_type_of<T>());
  const Tensor b = inputs[1]->converted(data_type_of<T>());
  Tensor result = working_tensor(output, data_type_of<T>());
  const T* left = a.as<T>().data();
  const T* right = b.as<T>().data();
  T* out = result.as<T>().data();
  const Shape& shape = output.shape();
  for_each_row(shape, {broadcast_strides(a.shape(), shape), broadcast_strides(b.shape(), shape)},
               [&](const Row& row) {
                 function(left + row.start[0], right + row.start[1], out, row);
                 out += row.length;
               });
  convert(result, output);
}

template <auto on_floats, auto on_integers = on_floats>
void combine(const Node&, Inputs inputs, Outputs outputs) {
  if (is_float(inputs[0]->element()))
    return combine_as<float>(inputs, outputs[0], combine_row<float, on_floats>);
  combine_as<std::int64_t>(inputs, outputs[0], combine_row<std::int64_t, on_integers>);
}

// Integers wrap around, which only unsigned ones may do in C++.
template <template <typename> class Function>
constexpr auto kWrapping = combine<Function<float>{}, Function<std::uint64_t>{}>;

std::int64_t integer_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) fail("an integer is divided by zero");
  return b == -1 ? -static_cast<std::uint64_t>(a) : a / b;
}

std::int64_t truncated_remainder(std::int64_t a, std::int64_t b) {
  return a - static_cast<std::uint64_t>(integer_quotient(a, b)) * b;
}

std::int64_t floored_remainder(std::int64_t a, std::int64_t b) {
  const std::int64_t rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

float floored_float_remainder(float a, float b) { return a - std::floor(a / b) * b; }

void evaluate_mod(const Node& node, Inputs inputs, Outputs outputs) {
  if (node.integer("fmod", 0) != 0) return combine<fmodf, truncated_remainder>(node, inputs, outputs);
  combine<floored_float_remainder, floored_remainder>(node, inputs, outputs);
}

float float_power(float base, float exponent) {
  return exponent == 2 ? base * base : std::pow(base, exponent);
}
double double_power(double base, double exponent) { return std::pow(base, exponent); }

// The exponent has a type of its own, so integer bases are raised as doubles.
void evaluate_power(const Node&, Inputs inputs, Outputs outputs) {
  if (is_float(inputs[0]->element()))
    return combine_as<float>(inputs, outputs[0], combine_row<float, float_power>);
  combine_as<double>(inputs, outputs[0], combine_row<double, double_power>);
}

template <typename T>
T larger_of(T a, T b) {
  return std::max(a, b);
}
template <typename T>
T smaller_of(T a, T b) {
  return std::min(a, b);
}

Types infer_prelu(const Node& node, Inputs inputs) {
  require_broadcast(inputs[1]->shape(), inputs[0]->shape());
  require_floats(inputs);
  return infer_arithmetic(node, inputs);
}

float sloped(float x, float slope) { return std::max(x, 0.0f) + slope * std::min(x, 0.0f); }

void evaluate_prelu(const Node&, Inputs inputs, Outputs outputs) {
  combine_as<float>(inputs, outputs[0], combine_row<float, sloped>);
}

Types infer_where(const Node&, Inputs inputs) {
  require_type(inputs[0], DataType::boolean);
  require_type(inputs[2], inputs[1]->element());
  const Shape values = broadcast_shape(inputs[1]->shape(), inputs[2]->shape());
  return {{inputs[1]->element(), broadcast_shape(inputs[0]->shape(), values)}};
}

template <typename T>
void choose_as(Inputs inputs, Tensor& output) {
  const Shape& shape = output.shape();
  const Tensor chosen = inputs[1]->converted(data_type_of<T>());
  Tensor result = working_tensor(output, data_type_of<T>());
  broadcast_into(inputs[2]->converted(data_type_of<T>()), result);
  const bool* condition = inputs[0]->as<bool>().data();
  const T* values = chosen.as<T>().data();
  T* out = result.as<T>().data();
  for_each_row(shape,
               {broadcast_strides(inputs[0]->shape(), shape), broadcast_strides(chosen.shape(), shape)},
               [&](const Row& row) {
                 for (std::int64_t i = 0; i < row.length; ++i, ++out) {
                   if (condition[row.start[0] + i * row.step[0]])
                     *out = values[row.start[1] + i * row.step[1]];
                 }
               });
  convert(result, output);
}

void evaluate_where(const Node&, Inputs inputs, Outputs outputs) {
  if (is_float(outputs[0].element())) return choose_as<float>(inputs, outputs[0]);
  choose_as<std::int64_t>(inputs, outputs[0]);
}

constexpr Operator kBinaryOperators[] = {
    {"Add", infer_arithmetic, kWrapping<std::plus>, 2},
    {"Sub", infer_arithmetic, kWrapping<std::minus>, 2},
    {"Mul", infer_arithmetic, kWrapping<std::multiplies>, 2},
    {"Div", infer_arithmetic, combine<std::divides<>{}, integer_quotient>, 2},
    {"Mod", infer_arithmetic, evaluate_mod, 2},
    {"Pow", infer_power, evaluate_power, 2},
    {"Max", infer_arithmetic, combine<larger_of<float>, larger_of<std::int64_t>>, 2},
    {"Min", infer_arithmetic, combine<smaller_of<float>, smaller_of<std::int64_t>>, 2},
    {"PRelu", infer_prelu, evaluate_prelu, 2},
    {"Equal", infer_comparison, combine<std::equal_to<>{}>, 2},
    {"Greater", infer_comparison, combine<std::greater<>{}>, 2},
    {"GreaterOrEqual", infer_comparison, combine<std::greater_equal<>{}>, 2},
    {"Less", infer_comparison, combine<std::less<>{}>, 2},
    {"LessOrEqual", infer_comparison, combine<std::less_equal<>{}>, 2},
    {"And", infer_comparison, combine<std::logical_and<>{}>, 2},
    {"Or", infer_comparison, combine<std::logical_or<>{}>, 2},
    {"Xor", infer_comparison, combine<std::not_equal_to<>{}>, 2},
    {"Where", infer_where, evaluate_where, 3},
};

}  // namespace

std::span<const Operator> binary_operators() { return kBinaryOperators; }

}  // namespace spotter::engine
