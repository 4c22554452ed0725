// Rules that remove work which changes nothing, or which is done twice.
#include "engine/ops/support.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

Integers permutation_of(const Node& transpose, const Rewriter& rewriter) {
  const Integers forward = first_integers(rewriter.shape_of(transpose.inputs[0]).size());
  return resolve_axes(transpose.integers("perm", {forward.rbegin(), forward.rend()}), forward.size());
}

bool holds_whole_numbers(const std::string& tensor, const Rewriter& rewriter) {
  const Node* dequantize = rewriter.made_by(tensor, "DequantizeLinear");
  const Tensor* scale = dequantize ? rewriter.constant(dequantize->inputs[1]) : nullptr;
  return scale && std::ranges::all_of(scale->floats(), [](float step) { return step == 1; });
}

bool is_idle(const Node& node, const Rewriter& rewriter) {
  if (node.outputs.size() != 1 || rewriter.type_of(node.inputs[0]) != rewriter.type_of(node.outputs[0]))
    return false;
  const auto all_are = [&](size_t input, std::int64_t wanted) {
    return !node.has_input(input) || std::ranges::all_of(rewriter.required_value(node, input).integers(),
                                                         [&](std::int64_t x) { return x == wanted; });
  };
  if (node.op == "Transpose") return std::ranges::is_sorted(permutation_of(node, rewriter));
  if (node.op == "Round") return holds_whole_numbers(node.inputs[0], rewriter);
  if (node.op == "Slice") return all_are(4, 1);
  if (node.op == "Pad") return all_are(1, 0);
  return node.op == "Reshape" || node.op == "Expand" || node.op == "Tile" || node.op == "Concat" ||
         node.op == "Split";
}

// The axis, scales and zero points of a QuantizeLinear or DequantizeLinear as bytes, if they are constant.
std::optional<std::string> quantization_key(const Node& node, const Rewriter& rewriter) {
  const Tensor* scale = rewriter.constant(node.inputs[1]);
  const Tensor* zero = rewriter.constant(node.inputs[2]);
  if (!scale || !zero) return std::nullopt;
  std::string key =
      fmt::format("{} {} {} ", node.integer("axis", -1), to_string(zero->element()), zero->count());
  for (const Tensor* part : {scale, zero})
    key.append(reinterpret_cast<const char*>(part->data()), part->type().bytes());
  return key;
}

// An output of the graph keeps its node, which would only give way to an Identity.
bool bypass(const Node& node, const std::string& tensor, Rewriter& rewriter) {
  return !rewriter.wiring().is_output(node.outputs[0]) && rewriter.forward(node, tensor);
}

}  // namespace

bool drop_idle_node(const Node& node, Rewriter& rewriter) {
  return is_idle(node, rewriter) && rewriter.forward(node, node.inputs[0]);
}

bool name_output_directly(const Node& node, Rewriter& rewriter) {
  if (node.op != "Identity" || !rewriter.wiring().sole_consumer(node.inputs[0])) return false;
  const Node* producer = rewriter.wiring().producer(node.inputs[0]);
  if (!producer || producer->outputs.size() != 1) return false;
  Node renamed = *producer;
  renamed.outputs = node.outputs;
  rewriter.keep(std::move(renamed));
  return true;
}

bool merge_rearrangements(const Node& node, Rewriter& rewriter) {
  if (node.op != "Reshape" && node.op != "Transpose") return false;
  const Node* first = rewriter.made_by(node.inputs[0], node.op);
  const Shape& shape = rewriter.shape_of(node.outputs[0]);
  if (!first || element_count(shape) == 0) return false;
  if (node.op == "Reshape")
    return rewriter.replace(node, node.op, {first->inputs[0], rewriter.add_integers(node, shape)});
  const Integers earlier = permutation_of(*first, rewriter);
  Integers order = permutation_of(node, rewriter);
  for (std::int64_t& axis : order) axis = earlier[axis];
  return rewriter.replace(node, node.op, {first->inputs[0]}, {{"perm", order}});
}

bool merge_equal_quantizers(const Node& node, Rewriter& rewriter) {
  if (node.op != "QuantizeLinear" && node.op != "DequantizeLinear") return false;
  if (rewriter.wiring().sole_consumer(node.inputs[0])) return false;
  const auto key = quantization_key(node, rewriter);
  if (!key) return false;
  const std::string& first = rewriter.first_with(node.op + *key + node.inputs[0], node.outputs[0]);
  return first != node.outputs[0] && bypass(node, first, rewriter);
}

bool drop_requantization(const Node& node, Rewriter& rewriter) {
  if (node.op != "QuantizeLinear") return false;
  const Node* dequantize = rewriter.made_by(node.inputs[0], "DequantizeLinear");
  if (!dequantize) return false;
  const auto key = quantization_key(node, rewriter);
  return key && key == quantization_key(*dequantize, rewriter) &&
         bypass(node, dequantize->inputs[0], rewriter);
}

}  // namespace spotter::engine
