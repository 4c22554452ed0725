#include <cmath>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

// The input seen around the axis along which its scale runs. A single scale covers all of it.
AroundAxis scaled_layout(const Node& node, Inputs inputs) {
  const Tensor& x = *inputs[0];
  const Tensor& scale = *inputs[1];
  if (node.integer("block_size", 0) != 0) fail("blocked quantization is not supported; quantize per channel");
  require_type(&scale, DataType::f32);
  require_count(optional_input(inputs, 2), scale.count(), "zero point");
  if (scale.count() == 1) return {{1, x.count()}, 0};
  const int axis = resolve_axis(node.integer("axis", 1), x.rank());
  if (scale.count() != x.shape()[axis]) {
    fail("its scale has {} values, and axis {} of {} needs 1 or {}", scale.count(), axis,
         to_string(x.shape()), x.shape()[axis]);
  }
  return {x.shape(), axis};
}

// Calls work(first, end, scale, zero_point) for each run of elements that share these.
template <typename Work>
void for_each_scaled_run(const Node& node, Inputs inputs, Work work) {
  const AroundAxis layout = scaled_layout(node, inputs);
  const std::span<const float> scales = inputs[1]->as<float>();
  const Integers zeros = optional_input(inputs, 2) ? inputs[2]->integers() : Integers(scales.size());
  for (std::int64_t block = 0, first = 0; block < layout.outer; ++block) {
    for (std::int64_t c = 0; c < layout.size; ++c, first += layout.inner)
      work(first, first + layout.inner, scales[c], zeros[c]);
  }
}

// Calls `work` with a value of the type.
template <typename Work>
void with_quantized_type(DataType type, Work work) {
  if (type == DataType::u8) return work(std::uint8_t{});
  if (type == DataType::s8) return work(std::int8_t{});
  if (type == DataType::u16) return work(std::uint16_t{});
  if (type == DataType::s16) return work(std::int16_t{});
  fail("quantized values are {} and must be integers of 8 or 16 bits", to_string(type));
}

template <typename T>
T quantized(float x, float scale, int zero) {
  // Below 2^22, adding and subtracting 1.5 * 2^23 rounds half to even. NaN becomes the lowest value.
  constexpr float kRounder = 0x1.8p23f;
  const float low = std::numeric_limits<T>::min() - zero;
  const float high = std::numeric_limits<T>::max() - zero;
  return static_cast<int>(std::min(std::max(low, x / scale), high) + kRounder - kRounder) + zero;
}

Types infer_quantize(const Node& node, Inputs inputs) {
  require_type(inputs[0], DataType::f32);
  scaled_layout(node, inputs);
  if (inputs[1]->has_data() && std::ranges::count(inputs[1]->as<float>(), 0.0f) > 0) fail("a scale is 0");
  const std::int64_t stated = node.integer("output_dtype", 0);
  DataType type = stated != 0 ? from_onnx_code(stated) : DataType::u8;
  if (const Tensor* zero = optional_input(inputs, 2)) type = zero->element();
  with_quantized_type(type, [](auto) {});
  return {{type, inputs[0]->shape()}};
}

void evaluate_quantize(const Node& node, Inputs inputs, Outputs outputs) {
  const float* x = inputs[0]->as<float>().data();
  with_quantized_type(outputs[0].element(), [&]<typename T>(T) {
    T* y = outputs[0].as<T>().data();
    for_each_scaled_run(node, inputs, [=](std::int64_t first, std::int64_t end, float scale, int zero) {
      for (std::int64_t i = first; i < end; ++i) y[i] = quantized<T>(x[i], scale, zero);
    });
  });
}

Types infer_dequantize(const Node& node, Inputs inputs) {
  if (inputs[0]->element() != DataType::s32) with_quantized_type(inputs[0]->element(), [](auto) {});
  require_type(optional_input(inputs, 2), inputs[0]->element());
  scaled_layout(node, inputs);
  return {{DataType::f32, inputs[0]->shape()}};
}

void evaluate_dequantize(const Node& node, Inputs inputs, Outputs outputs) {
  convert(*inputs[0], outputs[0]);
  float* y = outputs[0].as<float>().data();
  for_each_scaled_run(node, inputs, [=](std::int64_t first, std::int64_t end, float scale, float zero) {
    for (std::int64_t i = first; i < end; ++i) y[i] = (y[i] - zero) * scale;
  });
}

Types infer_dynamic_quantize(const Node&, Inputs inputs) {
  require_floats(inputs);
  return {{DataType::u8, inputs[0]->shape()}, {DataType::f32, {}}, {DataType::u8, {}}};
}

void evaluate_dynamic_quantize(const Node&, Inputs inputs, Outputs outputs) {
  const std::span<const float> x = inputs[0]->as<float>();
  float low = 0;
  float high = 0;
  for (const float value : x) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const float scale = high > low ? (high - low) / 255 : 1;
  const auto zero = quantized<std::uint8_t>(-low, scale, 0);
  std::ranges::transform(x, outputs[0].as<std::uint8_t>().begin(),
                         [=](float value) { return quantized<std::uint8_t>(value, scale, zero); });
  outputs[1].as<float>()[0] = scale;
  outputs[2].as<std::uint8_t>()[0] = zero;
}

// For operators whose further inputs are parameters that broadcast over the first.
Types infer_simulated(const Node&, Inputs inputs) {
  require_floats(inputs);
  for (const Tensor* parameter : inputs) {
    if (parameter) require_broadcast(parameter->shape(), inputs[0]->shape());
  }
  return {inputs[0]->type()};
}

// Sets each output to function(x, parameters).
template <size_t count, typename Function>
void simulate(Inputs inputs, Tensor& output, Function function) {
  const Shape& shape = output.shape();
  std::array<Strides, 4> strides;
  std::array<const float*, count> parameters;
  for (size_t k = 0; k < strides.size(); ++k)
    strides[k] = broadcast_strides(k < count ? inputs[k + 1]->shape() : Shape(), shape);
  for (size_t k = 0; k < count; ++k) parameters[k] = inputs[k + 1]->as<float>().data();
  const float* x = inputs[0]->as<float>().data();
  float* y = output.as<float>().data();
  for_each_row(shape, {strides[0], strides[1], strides[2], strides[3]}, [&](const Row& row) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      std::array<float, count> values;
      for (size_t k = 0; k < count; ++k) values[k] = parameters[k][row.start[k] + i * row.step[k]];
      *y++ = function(*x++, values);
    }
  });
}

Types infer_fake_quantize(const Node& node, Inputs inputs) {
  if (node.integer("levels", 0) < 2) fail("levels must be 2 or more");
  return infer_simulated(node, inputs);
}

void evaluate_fake_quantize(const Node& node, Inputs inputs, Outputs outputs) {
  const float steps = node.integer("levels", 0) - 1;
  simulate<4>(inputs, outputs[0], [=](float x, const std::array<float, 4>& range) {
    const auto [low, high, output_low, output_high] = range;
    if (x <= std::min(low, high)) return output_low;
    if (x > std::max(low, high)) return output_high;
    return std::rint((x - low) / (high - low) * steps) / steps * (output_high - output_low) + output_low;
  });
}

Types infer_binarize(const Node& node, Inputs inputs) {
  node.integer("strict", 0);
  if (inputs.size() != 4) fail("it has {} inputs and must have 4", inputs.size());
  for (size_t i = 1; i < 4; ++i) constant_input(inputs, i, "threshold, low or high");
  return infer_simulated(node, inputs);
}

void evaluate_binarize(const Node& node, Inputs inputs, Outputs outputs) {
  const bool strict = node.integer("strict", 0) != 0;
  simulate<3>(inputs, outputs[0], [=](float x, const std::array<float, 3>& parameters) {
    const bool above = strict ? x > parameters[0] : x >= parameters[0];
    return parameters[1 + above];
  });
}

constexpr Operator kQuantizationOperators[] = {
    {"DequantizeLinear", infer_dequantize, evaluate_dequantize, 2},
    {"DynamicQuantizeLinear", infer_dynamic_quantize, evaluate_dynamic_quantize},
    {"QuantizeLinear", infer_quantize, evaluate_quantize, 2},
    {"org.openvinotoolkit.FakeQuantize", infer_fake_quantize, evaluate_fake_quantize, 5},
    {"spotter.Binarize", infer_binarize, evaluate_binarize, 4},
};

}  // namespace

std::span<const Operator> quantization_operators() { return kQuantizationOperators; }

}  // namespace spotter::engine
