// The ways in which standard operators spell a binary layer.
#include <cmath>

#include "engine/ops/support.h"
#include "engine/passes/binarize.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

bool gives_floats(const Node& node, const Rewriter& rewriter) {
  return rewriter.type_of(node.outputs[0]).element == DataType::f32;
}

bool is_rectified(const std::string& tensor, const Rewriter& rewriter, int depth = 3) {
  const Node* node = rewriter.wiring().producer(tensor);
  if (!node || node->op == "Relu") return node != nullptr;
  if (depth == 0 || (node->op != "MaxPool" && node->op != "Concat")) return false;
  return std::ranges::all_of(node->inputs,
                             [&](const auto& input) { return is_rectified(input, rewriter, depth - 1); });
}

bool is_binarized(const std::string& tensor, const Rewriter& rewriter, int depth = 8) {
  const Node* node = rewriter.wiring().producer(tensor);
  if (!node || depth == 0) return false;
  if (node->op == "Binarize" || node->op == "Sign") return true;
  const bool keeps_values =
      node->op == "MaxPool" || node->op == "Concat" || node->op == "Reshape" || node->op == "Pad";
  return keeps_values && is_binarized(node->inputs[0], rewriter, depth - 1);
}

}  // namespace

// Where(x > threshold, high, low), a comparison cast to floats, and their kin.
bool binarize_comparison(const Node& node, Rewriter& rewriter) {
  const bool chooses = node.op == "Where";
  if ((!chooses && node.op != "Cast") || !gives_floats(node, rewriter)) return false;
  const Node* test = rewriter.wiring().producer(node.inputs[0]);
  if (!test || (!test->op.starts_with("Greater") && !test->op.starts_with("Less"))) return false;
  const size_t side = rewriter.constant(test->inputs[0]) ? 1 : 0;
  const std::string& x = test->inputs[side];
  const auto threshold = rewriter.value(test->inputs[1 - side]);
  const auto met = chooses ? rewriter.value(node.inputs[1]) : scalar_tensor(1);
  const auto unmet = chooses ? rewriter.value(node.inputs[2]) : scalar_tensor(0);
  if (!threshold || !met || !unmet || rewriter.type_of(x) != rewriter.type_of(node.outputs[0])) return false;
  for (const Tensor& given : {*threshold, *met, *unmet}) {
    if (std::ranges::any_of(given.as<float>(), [](float value) { return std::isinf(value); })) return false;
  }
  const bool rises = test->op.starts_with("Greater") == (side == 0);
  const bool strict = rises != test->op.ends_with("OrEqual");
  return Binarizer{x, *threshold, rises ? *unmet : *met, rises ? *met : *unmet, strict}.replace(node,
                                                                                                rewriter);
}

// Sign has a third value, 0, so it is a Binarize only where one of the three does not arise.
bool binarize_sign(const Node& node, Rewriter& rewriter) {
  if (node.op != "Sign" || !gives_floats(node, rewriter)) return false;
  Binarizer binarizer{node.inputs[0], scalar_tensor(0), scalar_tensor(-1), scalar_tensor(1), false};
  // Larq writes sign(sign(x) + 0.1).
  const auto nudge = constant_step(rewriter.wiring().producer(node.inputs[0]), rewriter);
  const float amount = nudge && !nudge->scales && nudge->amount.count() == 1 ? nudge->amount.floats()[0] : 0;
  if (nudge && amount != 0 && std::abs(amount) < 1 && rewriter.made_by(nudge->input, "Sign")) {
    binarizer.input = before(nudge->input, "Sign", rewriter);
    binarizer.strict = amount < 0;
  } else if (is_rectified(binarizer.input, rewriter)) {
    binarizer.low = scalar_tensor(0);
    binarizer.strict = true;
  } else if (!is_zero_only_by_chance(binarizer.input, rewriter)) {
    return false;
  }
  return binarizer.replace(node, rewriter);
}

// (sign(x) - y) + y, by which training passes gradients through a sign.
bool drop_straight_through(const Node& node, Rewriter& rewriter) {
  if (node.op != "Add") return false;
  for (const size_t side : {0, 1}) {
    const Node* difference = rewriter.made_by(node.inputs[side], "Sub");
    if (difference && difference->inputs[1] == node.inputs[1 - side] &&
        is_binarized(difference->inputs[0], rewriter) &&
        rewriter.type_of(difference->inputs[0]) == rewriter.type_of(node.outputs[0])) {
      return rewriter.forward(node, difference->inputs[0]);
    }
  }
  return false;
}

// sign(x) is the sum of two halves that differ only at 0. A layer reads both, with its weights twice.
bool split_ternary_input(const Node& node, Rewriter& rewriter) {
  const auto layer = weighted_layer(&node, rewriter);
  if (!layer || node.integer("group", 1) != 1) return false;
  const auto step = constant_step(rewriter.wiring().producer(node.inputs[0]), rewriter);
  const bool scaled = step && step->scales && step->amount.count() == 1;
  const Node* sign = rewriter.made_by(scaled ? step->input : node.inputs[0], "Sign");
  if (!sign || !binary_sizes(*layer)) return false;
  const float half = (scaled ? step->amount.floats()[0] : 1) / 2;
  std::vector<std::string> halves;
  for (const bool strict : {true, false}) {
    const Binarizer binarizer{sign->inputs[0], scalar_tensor(0), scalar_tensor(-half), scalar_tensor(half),
                              strict};
    halves.push_back(binarizer.add(*sign, rewriter));
  }
  Node doubled = node;
  const std::int64_t channels = resolve_axis(layer->channel_axis, rewriter.shape_of(node.inputs[0]).size());
  doubled.inputs[0] = rewriter.add(*sign, "Concat", halves, {{"axis", channels}});
  doubled.inputs[1] = rewriter.add(node, "Concat", {node.inputs[1], node.inputs[1]},
                                   {{"axis", std::int64_t{1 - layer->filter_axis}}});
  rewriter.emit(std::move(doubled));
  return true;
}

// Weights that came through (sign(w) - w) + w differ in their last bits.
bool level_binary_weights(const Node& node, Rewriter& rewriter) {
  const auto layer = weighted_layer(&node, rewriter);
  if (!layer || !is_binarized(node.inputs[0], rewriter)) return false;
  const auto sizes = binary_sizes(*layer);
  if (!sizes) return false;
  const std::span<const float> weights = layer->weights.as<float>();
  const AroundAxis around(layer->weights.shape(), layer->filter_axis);
  Tensor levelled(layer->weights.type());
  const std::span<float> result = levelled.as<float>();
  for (size_t run = 0, i = 0; i < weights.size(); ++run) {
    const float size = (*sizes)[run % around.size];
    for (const size_t end = i + around.inner; i < end; ++i) result[i] = std::copysign(size, weights[i]);
  }
  if (std::ranges::equal(result, weights)) return false;
  Node layer_node = node;
  layer_node.inputs[1] = rewriter.add_constant(node, levelled);
  rewriter.emit(std::move(layer_node));
  return true;
}

}  // namespace spotter::engine
