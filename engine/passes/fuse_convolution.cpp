// Scales, shifts and padding, moved into the layer beside them. Batch norm is a scale and a shift.

#include "engine/ops/support.h"
#include "engine/ops/window.h"
#include "engine/passes/lowering.h"
#include "engine/passes/patterns.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

// One value for each channel of a tensor of that shape, if `amount` varies along no other axis.
std::optional<Tensor> per_channel(const Tensor& amount, const Shape& shape) {
  const Shape wanted = along_axis(shape[1], 1, shape.size());
  if (amount.count() == 0 || element_count(broadcast_shape(amount.shape(), wanted)) != shape[1])
    return std::nullopt;
  Tensor values(DataType::f32, {shape[1]});
  broadcast_into(amount.reshaped({amount.count()}), values);
  return values;
}

// Quantized weights keep their integers and take the factors into their scales, which must stay positive.
std::optional<std::string> scaled_filters(const Node& conv, const Tensor& factors, Rewriter& rewriter) {
  const std::string& weights = conv.inputs[1];
  if (const Tensor* plain = rewriter.constant(weights)) {
    const int axis = conv.op == "Conv" ? 0 : 1;
    if (plain->shape()[axis] != factors.count()) return std::nullopt;
    const Tensor spread = factors.reshaped(along_axis(factors.count(), axis, plain->rank()));
    return rewriter.add(conv, "Mul", {weights, rewriter.add_constant(conv, spread)});
  }
  const Node* dequantize = rewriter.dequantizer(weights);
  if (!dequantize || conv.op != "Conv" || dequantize->integer("axis", 0) != 0 ||
      std::ranges::any_of(factors.as<float>(), [](float factor) { return factor <= 0; })) {
    return std::nullopt;
  }
  std::vector<std::string> inputs = dequantize->inputs;
  inputs[1] = rewriter.add(conv, "Mul", {inputs[1], rewriter.add_constant(conv, factors)});
  return rewriter.add(conv, "DequantizeLinear", inputs, {{"axis", std::int64_t{0}}});
}

// What a Pad node adds before and after each spatial axis, if it adds zeros there and does nothing else.
std::optional<Integers> spatial_zero_padding(const Node& pad, const Rewriter& rewriter) {
  if (pad.text("mode", "constant") != "constant" || pad.has_input(3) ||
      (pad.has_input(2) && rewriter.scalar(pad.inputs[2]) != 0)) {
    return std::nullopt;
  }
  const Integers pads = rewriter.required_value(pad, 1).integers();
  Integers spatial;
  for (size_t i = 0; i < pads.size(); ++i) {
    const bool is_spatial = i % (pads.size() / 2) >= 2;
    if (is_spatial ? pads[i] < 0 : pads[i] != 0) return std::nullopt;
    if (is_spatial) spatial.push_back(pads[i]);
  }
  return spatial;
}

}  // namespace

bool fold_into_convolution(const Node& node, Rewriter& rewriter) {
  const auto step = constant_step(&node, rewriter);
  if (!step) return false;
  const Node* found = rewriter.made_solely_by(step->input, "Conv");
  if (!found) found = rewriter.made_solely_by(step->input, "ConvTranspose");
  if (!found || (found->has_input(2) && !rewriter.value(found->inputs[2]))) return false;
  const auto amounts = per_channel(step->amount, rewriter.shape_of(step->input));
  if (!amounts) return false;
  Node conv = *found;
  conv.inputs.resize(3);
  if (step->scales) {
    const auto weights = scaled_filters(conv, *amounts, rewriter);
    if (!weights) return false;
    conv.inputs[1] = *weights;
  }
  if (conv.has_input(2)) {
    const std::string bias = rewriter.add_reshape(conv, conv.inputs[2], amounts->shape());
    conv.inputs[2] =
        rewriter.add(conv, step->scales ? "Mul" : "Add", {bias, rewriter.add_constant(conv, *amounts)});
  } else if (!step->scales) {
    conv.inputs[2] = rewriter.add_constant(conv, *amounts);
  }
  conv.outputs = node.outputs;
  rewriter.emit(std::move(conv));
  return true;
}

bool fold_into_matrix_product(const Node& node, Rewriter& rewriter) {
  const auto step = constant_step(&node, rewriter);
  if (!step || !step->scales || !rewriter.wiring().sole_consumer(step->input)) return false;
  // A MatMul has its bias in an Add of its own.
  const auto bias = constant_step(rewriter.made_by(step->input, "Add"), rewriter);
  const Node* found =
      bias ? rewriter.made_solely_by(bias->input, "MatMul") : rewriter.wiring().producer(step->input);
  const auto layer = weighted_layer(found, rewriter);
  if (!layer || found->op == "Conv" || (found->has_input(2) && !rewriter.constant(found->inputs[2])))
    return false;
  const std::int64_t count = step->amount.count();
  if (count != 1 && count != step->amount.shape().back()) return false;
  const std::string factors = rewriter.add_constant(node, step->amount.reshaped({count}));
  Node product = *found;
  product.inputs[1] = rewriter.add(
      product, "Mul",
      {product.inputs[1], rewriter.add_reshape(node, factors, along_axis(count, layer->filter_axis, 2))});
  if (product.has_input(2)) product.inputs[2] = rewriter.add(product, "Mul", {product.inputs[2], factors});
  const std::string result = bias ? rewriter.fresh_name(bias->input) : node.outputs[0];
  product.outputs = {result};
  rewriter.emit(std::move(product));
  return !bias ||
         rewriter.replace(
             node, "Add",
             {result, rewriter.add(node, "Mul", {rewriter.add_constant(node, bias->amount), factors})});
}

bool fold_input_scale(const Node& node, Rewriter& rewriter) {
  if (node.op != "Conv" || !rewriter.constant(node.inputs[1]) ||
      !rewriter.wiring().sole_consumer(node.inputs[0]))
    return false;
  const auto step = constant_step(rewriter.wiring().producer(node.inputs[0]), rewriter);
  if (!step || !step->scales) return false;
  const auto factors = per_channel(step->amount, rewriter.shape_of(step->input));
  if (!factors) return false;
  const Shape shape = rewriter.shape_of(node.inputs[1]);
  const std::int64_t groups = node.integer("group", 1);
  const std::string grouped =
      rewriter.add_reshape(node, node.inputs[1], {groups, shape[0] / groups, shape[1], -1});
  const std::string scaled = rewriter.add(
      node, "Mul", {grouped, rewriter.add_constant(node, factors->reshaped({groups, 1, shape[1], 1}))});
  Node conv = node;
  conv.inputs[0] = step->input;
  conv.inputs[1] = rewriter.add_reshape(node, scaled, shape);
  rewriter.emit(std::move(conv));
  return true;
}

bool fold_padding(const Node& node, Rewriter& rewriter) {
  if (node.op != "Conv") return false;
  // Zero passes any quantization unchanged, so a pair between the two nodes is no obstacle.
  const Node* dequantize = rewriter.made_solely_by(node.inputs[0], "DequantizeLinear");
  const Node* quantize =
      dequantize ? rewriter.made_solely_by(dequantize->inputs[0], "QuantizeLinear") : nullptr;
  if (quantize &&
      (quantize->integer("axis", 1) != 1 || dequantize->attributes.size() != quantize->attributes.size() ||
       dequantize->integer("axis", 1) != 1 || quantize->inputs[2] != dequantize->inputs[2])) {
    return false;
  }
  const Node* pad = rewriter.made_by(quantize ? quantize->inputs[0] : node.inputs[0], "Pad");
  auto pads = pad ? spatial_zero_padding(*pad, rewriter) : std::nullopt;
  if (!pads || element_count(rewriter.shape_of(pad->inputs[0])) == 0) return false;
  const Window window = window_of(node, rewriter.shape_of(node.inputs[0]), rewriter.shape_of(node.inputs[1]));
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    (*pads)[axis] += window.pads_begin[axis];
    (*pads)[axis + window.kernel.size()] += window.pads_end[axis];
  }
  Node conv = node;
  conv.inputs[0] = pad->inputs[0];
  if (quantize) {
    for (const Node* step : {quantize, dequantize}) {
      conv.inputs[0] =
          rewriter.add(node, step->op, {conv.inputs[0], step->inputs[1], step->inputs[2]}, step->attributes);
    }
  }
  conv.attributes.erase("auto_pad");
  conv.attributes["pads"] = *pads;
  rewriter.emit(std::move(conv));
  return true;
}

}  // namespace spotter::engine
