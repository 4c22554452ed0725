// QuantizeLinear and DequantizeLinear in one form, and the QOperator forms as these around float operators.
#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

DataType quantized_type(const Node& node, const Rewriter& rewriter) {
  if (node.op == "DequantizeLinear") return rewriter.type_of(node.inputs[0]).element;
  const std::int64_t stated = node.integer("output_dtype", 0);
  return stated != 0 ? from_onnx_code(stated) : DataType::u8;
}

// The zero point is given. Either it and the scale are scalars, or they are lists and `axis` counts from 0.
bool normalize_linear_quantization(Node& node, Rewriter& rewriter) {
  if (node.integer("block_size", 0) != 0) fail("blocked quantization is not supported; quantize per channel");
  const std::int64_t count = element_count(rewriter.shape_of(node.inputs[1]));
  const Shape shape = count == 1 ? Shape{} : Shape{count};
  node.inputs.resize(3);
  if (!node.has_input(2)) {
    const std::string zero = rewriter.add_constant(node, Tensor(quantized_type(node, rewriter), {}));
    node.inputs[2] =
        count == 1 ? zero : rewriter.add(node, "Expand", {zero, rewriter.add_integers(node, shape)});
  }
  for (const size_t i : {1, 2}) {
    const Shape& given = rewriter.shape_of(node.inputs[i]);
    if (given == shape) continue;
    if (element_count(given) == count) {
      node.inputs[i] = rewriter.add_reshape(node, node.inputs[i], shape);
    } else if (element_count(given) == 1) {
      node.inputs[i] = rewriter.add(node, "Expand", {node.inputs[i], rewriter.add_integers(node, shape)});
    }
  }
  const std::int64_t axis = node.integer("axis", 1);
  node.attributes.clear();
  if (count != 1)
    node.attributes["axis"] = std::int64_t{resolve_axis(axis, rewriter.shape_of(node.inputs[0]).size())};
  node.domain.clear();
  return false;
}

// The float value of the input at `index`, which its scale and zero point follow.
std::string dequantized(const Node& node, Rewriter& rewriter, size_t index, std::int64_t axis = 1) {
  const std::string zero = node.has_input(index + 2) ? node.inputs[index + 2] : "";
  if (!node.has_input(index) || !node.has_input(index + 1))
    fail("input {} or its scale is missing", index + 1);
  return rewriter.add(node, "DequantizeLinear", {node.inputs[index], node.inputs[index + 1], zero},
                      {{"axis", axis}});
}

// A 32-bit bias has the scale of the products that it is added to.
std::string dequantized_bias(const Node& node, Rewriter& rewriter, size_t index, float factor = 1) {
  if (!node.has_input(index)) return "";
  std::string scale = rewriter.add(node, "Mul", {node.inputs[1], node.inputs[4]});
  if (factor != 1) scale = rewriter.add(node, "Mul", {scale, rewriter.add_scalar(node, factor)});
  return rewriter.add(node, "DequantizeLinear", {node.inputs[index], scale}, {{"axis", std::int64_t{-1}}});
}

// Emits `layer` under the node's name, and quantizes its result by the node's inputs from `scale` on.
bool replace_by_float_layer(const Node& node, Rewriter& rewriter, Node layer, size_t scale) {
  if (!node.has_input(scale)) fail("the output's scale is missing");
  const std::string real = rewriter.fresh_name(node.outputs[0] + "/float");
  layer.name = node.name;
  layer.outputs = {real};
  rewriter.emit(std::move(layer));
  Node quantize{
      "QuantizeLinear", {real, node.inputs[scale]}, {node.outputs[0]}, {}, node.name + "/QuantizeLinear"};
  if (node.has_input(scale + 1)) {
    quantize.inputs.push_back(node.inputs[scale + 1]);
  } else {
    const size_t data = node.op == "QLinearConcat" ? 2 : 0;
    quantize.attributes["output_dtype"] =
        std::int64_t{onnx_code(rewriter.type_of(node.inputs[data]).element)};
  }
  rewriter.emit(std::move(quantize));
  return true;
}

// The float operator that a QLinear one stands for, with its attributes.
Node float_twin(const Node& node, std::vector<std::string> inputs) {
  if (node.integer("channels_last", 0) != 0)
    fail("channels_last is not supported; use the model as it was before ONNX Runtime optimized it");
  Node twin{node.op.substr(std::string_view("QLinear").size()), std::move(inputs), {}, node.attributes};
  twin.opset = std::clamp<std::int64_t>(node.integer("opset", kOpset), 1, kOpset);
  twin.attributes.erase("channels_last");
  twin.attributes.erase("opset");
  return twin;
}

bool lower_quantized_convolution(Node& node, Rewriter& rewriter) {
  const Node twin = float_twin(node, {dequantized(node, rewriter, 0), dequantized(node, rewriter, 3, 0),
                                      dequantized_bias(node, rewriter, 8)});
  return replace_by_float_layer(node, rewriter, twin, 6);
}

bool lower_quantized_binary(Node& node, Rewriter& rewriter) {
  // Only the operands of a matrix product have more than one scale: by row, and by column.
  const Node twin =
      float_twin(node, {dequantized(node, rewriter, 0, -2), dequantized(node, rewriter, 3, -1)});
  return replace_by_float_layer(node, rewriter, twin, 6);
}

bool lower_quantized_unary(Node& node, Rewriter& rewriter) {
  if (node.op == "QLinearSoftmax") node.attributes.emplace("axis", std::int64_t{-1});
  return replace_by_float_layer(node, rewriter, float_twin(node, {dequantized(node, rewriter, 0)}), 3);
}

bool lower_quantized_concat(Node& node, Rewriter& rewriter) {
  std::vector<std::string> parts;
  for (size_t i = 2; i < node.inputs.size(); i += 3) parts.push_back(dequantized(node, rewriter, i));
  return replace_by_float_layer(node, rewriter, float_twin(node, parts), 0);
}

bool lower_quantized_gemm(Node& node, Rewriter& rewriter) {
  const std::vector<std::string> inputs{
      dequantized(node, rewriter, 0), dequantized(node, rewriter, 3, node.integer("transB", 0) != 0 ? 0 : 1),
      dequantized_bias(node, rewriter, 6, node.real("alpha", 1))};
  if (!node.has_input(7)) return rewriter.replace(node, "Gemm", inputs, node.attributes);
  return replace_by_float_layer(node, rewriter, {"Gemm", inputs, {}, node.attributes}, 7);
}

// Transpose and Reshape move the integers of a quantized constant, so that the weights stay quantized.
bool rearrange_quantized_constant(Node& node, Rewriter& rewriter) {
  if (!rewriter.dequantizer(node.inputs[0])) return false;
  Node dequantize = *rewriter.dequantizer(node.inputs[0]);
  std::vector<std::string> inputs = node.inputs;
  inputs[0] = dequantize.inputs[0];
  const std::string moved = rewriter.add(node, node.op, inputs, node.attributes);
  if (dequantize.has("axis")) {
    const AroundAxis old(rewriter.shape_of(inputs[0]), dequantize.integer("axis", 0));
    const Shape& shape = rewriter.shape_of(moved);
    const Integers forward = first_integers(shape.size());
    const Integers order =
        resolve_axes(node.integers("perm", {forward.rbegin(), forward.rend()}), shape.size());
    const auto axis = std::ranges::find_if(forward, [&](std::int64_t candidate) {
      if (node.op == "Transpose") return order[candidate] == dequantize.integer("axis", 0);
      return shape[candidate] == old.size && AroundAxis(shape, candidate).outer == old.outer;
    });
    if (axis == forward.end()) return false;
    dequantize.attributes["axis"] = *axis;
  }
  dequantize.inputs[0] = moved;
  return rewriter.replace(node, dequantize.op, dequantize.inputs, dequantize.attributes);
}

constexpr Lowering kQuantizedLowerings[] = {
    {"DequantizeLinear", normalize_linear_quantization, 2},
    {"QuantizeLinear", normalize_linear_quantization, 2},
    {"QLinearConv", lower_quantized_convolution, 8},
    {"QLinearMatMul", lower_quantized_binary, 8},
    {"Reshape", rearrange_quantized_constant},
    {"Transpose", rearrange_quantized_constant},
    {"com.microsoft.DequantizeLinear", normalize_linear_quantization, 2},
    {"com.microsoft.QuantizeLinear", normalize_linear_quantization, 2},
    {"com.microsoft.QGemm", lower_quantized_gemm, 5},
    {"com.microsoft.QLinearAdd", lower_quantized_binary},
    {"com.microsoft.QLinearAveragePool", lower_quantized_unary},
    {"com.microsoft.QLinearConcat", lower_quantized_concat, 4},
    {"com.microsoft.QLinearGlobalAveragePool", lower_quantized_unary},
    {"com.microsoft.QLinearLeakyRelu", lower_quantized_unary},
    {"com.microsoft.QLinearMul", lower_quantized_binary},
    {"com.microsoft.QLinearSigmoid", lower_quantized_unary},
    {"com.microsoft.QLinearSoftmax", lower_quantized_unary},
};

}  // namespace

std::span<const Lowering> quantized_lowerings() { return kQuantizedLowerings; }

}  // namespace spotter::engine
