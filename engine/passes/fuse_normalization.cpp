// Means and normalizations that exporters spell out, as the one operator that each is.
#include "engine/ops/support.h"
#include "engine/passes/patterns.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

// Sorted. Empty unless `mean` is a ReduceMean that lists them.
Integers mean_axes(const Node* mean, const Rewriter& rewriter) {
  if (!mean || mean->op != "ReduceMean" || !mean->has_input(1)) return {};
  Integers axes =
      resolve_axes(rewriter.required_value(*mean, 1).integers(), rewriter.shape_of(mean->inputs[0]).size());
  std::ranges::sort(axes);
  return axes;
}

bool reach_the_last(const Integers& axes, size_t rank) {
  return !axes.empty() && axes[0] + axes.size() == rank;
}

}  // namespace

// d / sqrt(mean(d * d) + epsilon), where d = x - mean(x).
bool fuse_layer_norm(const Node& node, Rewriter& rewriter) {
  const Node* centre = node.op == "Div" ? rewriter.made_by(node.inputs[0], "Sub") : nullptr;
  if (!centre) return false;
  const auto spread =
      constant_step(rewriter.wiring().producer(before(node.inputs[1], "Sqrt", rewriter)), rewriter);
  if (!spread || spread->scales || spread->amount.count() != 1 || spread->amount.as<float>()[0] < 0)
    return false;
  const std::string& x = centre->inputs[0];
  const Shape shape = rewriter.shape_of(x);
  const Node* mean = rewriter.wiring().producer(centre->inputs[1]);
  const Node* variance = rewriter.wiring().producer(spread->input);
  const Integers axes = mean_axes(mean, rewriter);
  if (!reach_the_last(axes, shape.size()) || axes != mean_axes(variance, rewriter) || mean->inputs[0] != x ||
      mean->integer("keepdims", 1) == 0 || variance->integer("keepdims", 1) == 0 ||
      element_count(shape) == 0 || !is_power_of(variance->inputs[0], node.inputs[0], 2, rewriter)) {
    return false;
  }
  const std::string layer = rewriter.add_integers(node, {shape.begin() + axes[0], shape.end()});
  return rewriter.replace(node, "LayerNormalization",
                          {x, rewriter.add(node, "Expand", {rewriter.add_scalar(node, 1), layer})},
                          {{"axis", -std::ssize(axes)}, {"epsilon", spread->amount.as<float>()[0]}});
}

bool fold_into_layer_norm(const Node& node, Rewriter& rewriter) {
  const auto step = constant_step(&node, rewriter);
  const Node* found = step ? rewriter.made_solely_by(step->input, "LayerNormalization") : nullptr;
  if (!step || !found || found->outputs.size() != 1) return false;
  Node norm = *found;
  norm.inputs.resize(3);
  const Tensor* scale = rewriter.constant(norm.inputs[1]);
  if (!scale || (norm.has_input(2) && !rewriter.constant(norm.inputs[2]))) return false;
  const std::int64_t count = scale->count();
  const Shape& shape = step->amount.shape();
  const bool fits = step->amount.count() == count && shape.size() >= scale->rank() &&
                    std::equal(scale->shape().rbegin(), scale->shape().rend(), shape.rbegin());
  if (!fits) return false;
  const std::string amount = rewriter.add_constant(node, step->amount.reshaped(scale->shape()));
  if (step->scales) norm.inputs[1] = rewriter.add(node, "Mul", {norm.inputs[1], amount});
  if (norm.has_input(2)) {
    norm.inputs[2] = rewriter.add(node, step->scales ? "Mul" : "Add", {norm.inputs[2], amount});
  } else if (!step->scales) {
    norm.inputs[2] = amount;
  }
  norm.outputs = node.outputs;
  rewriter.emit(std::move(norm));
  return true;
}

bool pool_spatial_mean(const Node& node, Rewriter& rewriter) {
  if (mean_axes(&node, rewriter) != Integers{2, 3}) return false;
  const TensorType& x = rewriter.type_of(node.inputs[0]);
  if (x.shape.size() != 4 || x.element != DataType::f32 || element_count(x.shape) == 0) return false;
  if (node.integer("keepdims", 1) != 0) return rewriter.replace(node, "GlobalAveragePool", {node.inputs[0]});
  const std::string pooled = rewriter.fresh_name(node.outputs[0] + "/pooled");
  rewriter.emit({"GlobalAveragePool", {node.inputs[0]}, {pooled}, {}, node.name});
  rewriter.emit({"Reshape",
                 {pooled, rewriter.add_integers(node, {x.shape[0], x.shape[1]})},
                 node.outputs,
                 {},
                 node.name + "/Reshape"});
  return true;
}

}  // namespace spotter::engine
