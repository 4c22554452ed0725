// Activations that exporters spell out, as the one operator that each is.
#include <numbers>

#include "engine/passes/patterns.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

// x * gate * factor.
struct GatedProduct {
  std::string x;
  std::string gate;
  float factor;
};

std::optional<GatedProduct> scalar_multiple(const Node* node, const Rewriter& rewriter) {
  const auto step = constant_step(node, rewriter);
  if (!step || !step->scales || step->amount.count() != 1) return std::nullopt;
  return GatedProduct{step->input, "", step->amount.as<float>()[0]};
}

// Every way to read the node as such a product, wherever the factor stands.
std::vector<GatedProduct> gated_products(const Node& node, const Rewriter& rewriter) {
  if (const auto outer = scalar_multiple(&node, rewriter)) {
    const Node* product = rewriter.made_by(outer->x, "Mul");
    if (!product) return {};
    return {{product->inputs[0], product->inputs[1], outer->factor},
            {product->inputs[1], product->inputs[0], outer->factor}};
  }
  if (node.op != "Mul") return {};
  std::vector<GatedProduct> readings;
  for (const size_t side : {0, 1}) {
    const std::string& one = node.inputs[side];
    const std::string& other = node.inputs[1 - side];
    readings.push_back({one, other, 1});
    if (const auto inner = scalar_multiple(rewriter.wiring().producer(one), rewriter)) {
      readings.push_back({inner->x, other, inner->factor});
      readings.push_back({other, inner->x, inner->factor});
    }
  }
  return readings;
}

// The x of clip(x + 3, 0, 6), or "".
std::string before_shifted_relu6(const std::string& tensor, const Rewriter& rewriter) {
  const Node* clip = rewriter.made_by(tensor, "Clip");
  if (!clip || !clip->has_input(2) || rewriter.scalar(clip->inputs[1]) != 0 ||
      rewriter.scalar(clip->inputs[2]) != 6)
    return "";
  return before_shift(clip->inputs[0], 3, rewriter);
}

bool is_hard_swish(const GatedProduct& p, const Rewriter& rewriter) {
  if (is_about(p.factor, 1.0f / 6)) return before_shifted_relu6(p.gate, rewriter) == p.x;
  const Node* gate = rewriter.made_by(p.gate, "HardSigmoid");
  return p.factor == 1 && gate && gate->inputs[0] == p.x && is_about(gate->real("alpha", 0.2f), 1.0f / 6) &&
         gate->real("beta", 0.5f) == 0.5f;
}

bool is_mish(const GatedProduct& p, const Rewriter& rewriter) {
  return p.factor == 1 && before(before(p.gate, "Tanh", rewriter), "Softplus", rewriter) == p.x;
}

// x / 2 * (1 + erf(x / sqrt(2)))
bool is_exact_gelu(const GatedProduct& p, const Rewriter& rewriter) {
  const std::string argument = before(before_shift(p.gate, 1, rewriter), "Erf", rewriter);
  return p.factor == 0.5f && before_scaling(argument, 1 / std::numbers::sqrt2, rewriter) == p.x;
}

// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
bool is_tanh_gelu(const GatedProduct& p, const Rewriter& rewriter) {
  const std::string argument = before(before_shift(p.gate, 1, rewriter), "Tanh", rewriter);
  const Node* sum = rewriter.made_by(
      before_scaling(argument, std::numbers::sqrt2 * std::numbers::inv_sqrtpi, rewriter), "Add");
  if (p.factor != 0.5f || !sum) return false;
  const size_t side = sum->inputs[0] == p.x ? 0 : 1;
  return sum->inputs[side] == p.x &&
         is_power_of(before_scaling(sum->inputs[1 - side], 0.044715f, rewriter), p.x, 3, rewriter);
}

}  // namespace

bool fuse_gated_activation(const Node& node, Rewriter& rewriter) {
  for (const GatedProduct& product : gated_products(node, rewriter)) {
    if (is_hard_swish(product, rewriter)) return rewriter.replace(node, "HardSwish", {product.x});
    if (is_mish(product, rewriter)) return rewriter.replace(node, "Mish", {product.x});
    if (is_exact_gelu(product, rewriter)) return rewriter.replace(node, "Gelu", {product.x});
    if (is_tanh_gelu(product, rewriter))
      return rewriter.replace(node, "Gelu", {product.x}, {{"approximate", "tanh"}});
  }
  return false;
}

bool fuse_hard_sigmoid(const Node& node, Rewriter& rewriter) {
  const std::string x = before_shifted_relu6(before_scaling(node.outputs[0], 1.0f / 6, rewriter), rewriter);
  return !x.empty() && rewriter.replace(node, "HardSigmoid", {x}, {{"alpha", 1.0f / 6}, {"beta", 0.5f}});
}

}  // namespace spotter::engine
