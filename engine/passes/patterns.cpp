#include "engine/passes/patterns.h"

#include <cmath>

namespace spotter::engine {
namespace {

std::string before_step(const std::string& tensor, bool scales, float amount, const Rewriter& rewriter) {
  const auto step = constant_step(rewriter.wiring().producer(tensor), rewriter);
  const bool matches = step && step->scales == scales && step->amount.count() == 1 &&
                       is_about(step->amount.as<float>()[0], amount);
  return matches ? step->input : "";
}

}  // namespace

std::optional<ConstantStep> constant_step(const Node* node, const Rewriter& rewriter) {
  if (!node) return std::nullopt;
  const bool commutes = node->op == "Mul" || node->op == "Add";
  if (!commutes && node->op != "Div" && node->op != "Sub") return std::nullopt;
  const size_t side = commutes && rewriter.constant(node->inputs[0]) ? 0 : 1;
  const Tensor* given = rewriter.constant(node->inputs[side]);
  const std::string& input = node->inputs[1 - side];
  if (!given || given->element() != DataType::f32 ||
      rewriter.shape_of(input) != rewriter.shape_of(node->outputs[0])) {
    return std::nullopt;
  }
  ConstantStep step{node->op == "Mul" || node->op == "Div", input, *given};
  if (commutes) return step;
  step.amount = Tensor(given->type());
  std::ranges::transform(given->as<float>(), step.amount.as<float>().begin(),
                         [&](float x) { return step.scales ? 1 / x : -x; });
  return step;
}

std::optional<WeightedLayer> weighted_layer(const Node* node, const Rewriter& rewriter) {
  if (!node || (node->op != "Conv" && node->op != "Gemm" && node->op != "MatMul")) return std::nullopt;
  const Tensor* weights = rewriter.constant(node->inputs[1]);
  if (!weights || weights->count() == 0) return std::nullopt;
  if (node->op == "Conv") return WeightedLayer{*weights, 0, 1};
  if (weights->rank() != 2) return std::nullopt;
  if (node->op == "MatMul") return WeightedLayer{*weights, 1, -1};
  return WeightedLayer{*weights, node->integer("transB", 0) == 0, node->integer("transA", 0) == 0};
}

std::string before_scaling(const std::string& tensor, float amount, const Rewriter& rewriter) {
  return before_step(tensor, true, amount, rewriter);
}

std::string before_shift(const std::string& tensor, float amount, const Rewriter& rewriter) {
  return before_step(tensor, false, amount, rewriter);
}

std::string before(const std::string& tensor, std::string_view op, const Rewriter& rewriter) {
  const Node* node = rewriter.made_by(tensor, op);
  return node ? node->inputs[0] : "";
}

bool is_power_of(const std::string& tensor, const std::string& x, int power, const Rewriter& rewriter) {
  if (power == 1) return tensor == x;
  if (const Node* raise = rewriter.made_by(tensor, "Pow")) {
    const Tensor* exponent = rewriter.constant(raise->inputs[1]);
    return raise->inputs[0] == x && exponent && exponent->count() == 1 && exponent->floats()[0] == power &&
           rewriter.shape_of(tensor) == rewriter.shape_of(x);
  }
  const Node* product = rewriter.made_by(tensor, "Mul");
  if (!product) return false;
  const size_t side = product->inputs[0] == x ? 0 : 1;
  return product->inputs[side] == x && is_power_of(product->inputs[1 - side], x, power - 1, rewriter);
}

bool is_about(float value, float wanted) { return std::abs(value - wanted) <= 5e-4f * std::abs(wanted); }

}  // namespace spotter::engine
