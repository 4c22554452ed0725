#include "engine/passes/binarize.h"

#include <cmath>

#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

// A scalar if all values are the same, and otherwise without leading dimensions of 1.
Tensor compact(const Tensor& given) {
  const std::vector<float> values = given.floats();
  if (values.empty()) return given;
  if (std::ranges::count(values, values[0]) == std::ssize(values)) return scalar_tensor(values[0]);
  const Shape& shape = given.shape();
  return given.reshaped(
      {std::ranges::find_if(shape, [](std::int64_t size) { return size != 1; }), shape.end()});
}

// Follows a tensor back to the values that would make it zero: one for all channels, or one for each.
class ZeroSearch {
 public:
  using Values = std::vector<double>;

  explicit ZeroSearch(const Rewriter& rewriter) : rewriter_(rewriter) {}

  bool misses(const std::string& tensor, Values values) {
    const Node* node = rewriter_.wiring().producer(tensor);
    if (!node || --visits_left_ < 0) return false;
    if (const auto step = constant_step(node, rewriter_)) {
      return undo(values, step->amount.floats(), step->scales) && misses(step->input, values);
    }
    if (const auto layer = weighted_layer(node, rewriter_)) {
      const Tensor* bias = node->has_input(2) ? rewriter_.constant(node->inputs[2]) : nullptr;
      if (bias && !undo(values, bias->floats(), false)) return false;
      const auto sizes = binary_sizes(*layer);
      return (!sizes || undo(values, *sizes, true)) && none_is_round(values);
    }
    const auto input_misses = [&](const std::string& input) { return misses(input, values); };
    if (node->op == "Add") return std::ranges::any_of(node->inputs, input_misses);
    if (node->op == "Concat" && values.size() == 1) return std::ranges::all_of(node->inputs, input_misses);
    if (node->op.ends_with("Pool") || (values == Values{0} && keeps_zeros(*node)))
      return input_misses(node->inputs[0]);
    return none_is_round(values);
  }

 private:
  static bool undo(Values& values, const std::vector<float>& amounts, bool scales) {
    if (values.size() == 1) values.resize(amounts.size(), double{values[0]});
    if (amounts.size() != 1 && amounts.size() != values.size()) return false;
    for (size_t i = 0; i < values.size(); ++i) {
      const float amount = amounts[i % amounts.size()];
      // A channel that is scaled to nothing misses any value but zero.
      values[i] = !scales ? values[i] - amount : values[i] == 0 ? 0 : values[i] / amount;
    }
    return true;
  }

  static bool none_is_round(const Values& values) {
    return std::ranges::none_of(
        values, [](double x) { return std::abs(std::remainder(x, 0.5)) <= 2e-7 * std::abs(x); });
  }

  // Whether the node gives zero for zero alone.
  bool keeps_zeros(const Node& node) const {
    if (node.op == "LeakyRelu") return node.real("alpha", 1) != 0;
    if (node.op == "PRelu") {
      const Tensor* slopes = rewriter_.constant(node.inputs[1]);
      return slopes && std::ranges::count(slopes->as<float>(), 0.0f) == 0;
    }
    if (node.op == "Clip") {
      return node.has_input(2) && rewriter_.scalar(node.inputs[1]).value_or(0) < 0 &&
             rewriter_.scalar(node.inputs[2]) > 0;
    }
    return node.op == "Tanh" || node.op == "Reshape" || node.op == "Transpose" || node.op == "Slice" ||
           node.op == "Split";
  }

  const Rewriter& rewriter_;
  int visits_left_ = 256;
};

}  // namespace

std::optional<Binarizer> Binarizer::of(const Node* node, const Rewriter& rewriter) {
  if (!node || node->op != "Binarize") return std::nullopt;
  const auto given = [&](size_t input) { return rewriter.required_value(*node, input); };
  return Binarizer{node->inputs[0], given(1), given(2), given(3), node->integer("strict", 0) != 0};
}

bool Binarizer::replace(const Node& origin, Rewriter& rewriter) const {
  Node node{"Binarize",  {input},  {origin.outputs[0]}, {{"strict", std::int64_t{strict}}},
            origin.name, "spotter"};
  for (const Tensor* parameter : {&threshold, &low, &high})
    node.inputs.push_back(rewriter.add_constant(origin, compact(*parameter)));
  rewriter.emit(std::move(node));
  return true;
}

std::string Binarizer::add(const Node& origin, Rewriter& rewriter) const {
  std::string name = rewriter.fresh_name(origin.name + "/Binarize");
  replace({.outputs = {name}, .name = name}, rewriter);
  return name;
}

Tensor scalar_tensor(float value) { return Tensor::of<float>({}, {value}); }

std::optional<std::vector<float>> binary_sizes(const WeightedLayer& layer) {
  constexpr float kRounding = 1e-5f;
  const auto [outer, filters, inner] = AroundAxis(layer.weights.shape(), layer.filter_axis);
  const float* weight = layer.weights.as<float>().data();
  std::vector<float> sizes(filters);
  for (std::int64_t f = 0; f < filters; ++f) sizes[f] = std::abs(weight[f * inner]);
  for (std::int64_t block = 0; block < outer; ++block) {
    for (const float size : sizes) {
      const auto differs = [=](float w) { return std::abs(std::abs(w) - size) > kRounding * size; };
      if (std::any_of(weight, weight + inner, differs)) return std::nullopt;
      weight += inner;
    }
  }
  return sizes;
}

bool is_zero_only_by_chance(const std::string& tensor, const Rewriter& rewriter) {
  return ZeroSearch(rewriter).misses(tensor, {0});
}

}  // namespace spotter::engine
