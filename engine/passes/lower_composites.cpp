// Operators that are a short formula of other ones.
#include <cmath>

#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

// x * scale + shift, with one of each for every channel.
bool replace_by_channel_affine(const Node& node, Rewriter& rewriter, const std::string& x,
                               const std::string& scale, const std::string& shift) {
  const Shape& shape = rewriter.shape_of(x);
  const Shape channels = along_axis(shape[1], 1, shape.size());
  const std::string scaled = rewriter.add(node, "Mul", {x, rewriter.add_reshape(node, scale, channels)});
  return rewriter.replace(node, "Add", {scaled, rewriter.add_reshape(node, shift, channels)});
}

bool lower_batch_norm(Node& node, Rewriter& rewriter) {
  if (node.integer("training_mode", 0) != 0)
    fail("it is in training mode; export the model for inference, after model.eval()");
  const Tensor x = Tensor::placeholder(rewriter.type_of(node.inputs[0]));
  require_rank(x, 2);
  for (size_t i = 1; i < 5; ++i) {
    const Tensor parameter = Tensor::placeholder(rewriter.type_of(node.inputs[i]));
    require_count(&parameter, x.shape()[1], fmt::format("input '{}'", node.inputs[i]));
  }
  const float epsilon = node.real("epsilon", 1e-5f);
  const std::vector<float> variances =
      rewriter.value(node.inputs[4]).value_or(Tensor(DataType::f32, {0})).floats();
  for (size_t c = 0; c < variances.size(); ++c) {
    if (variances[c] + epsilon > 0 && std::isfinite(variances[c])) continue;
    fail(
        "the variance '{}' is {} in channel {}, which would fill the outputs with NaN; export a sound "
        "checkpoint",
        node.inputs[4], variances[c], c);
  }
  const std::string spread = rewriter.add(node, "Add", {node.inputs[4], rewriter.add_scalar(node, epsilon)});
  const std::string scale = rewriter.add(node, "Div", {node.inputs[1], rewriter.add(node, "Sqrt", {spread})});
  const std::string shift =
      rewriter.add(node, "Sub", {node.inputs[2], rewriter.add(node, "Mul", {node.inputs[3], scale})});
  return replace_by_channel_affine(node, rewriter, node.inputs[0], scale, shift);
}

bool lower_group_norm(Node& node, Rewriter& rewriter) {
  const Shape shape = rewriter.shape_of(node.inputs[0]);
  const std::int64_t groups = node.integer("num_groups", 0);
  if (shape.size() < 2 || groups < 1 || groups > shape[1] || shape[1] % groups != 0) {
    fail("{} groups do not fit the input {}", groups, to_string(shape));
  }
  // Before opset 21, the scale and the bias were those of whole groups.
  const bool by_group = element_count(rewriter.shape_of(node.inputs[1])) == groups;
  const auto for_groups = [&](size_t input, float neutral) {
    return by_group
               ? node.inputs[input]
               : rewriter.add(node, "Expand",
                              {rewriter.add_scalar(node, neutral), rewriter.add_integers(node, {groups})});
  };
  const std::string normalized =
      rewriter.add(node, "InstanceNormalization",
                   {rewriter.add_reshape(node, node.inputs[0], {shape[0], groups, -1}), for_groups(1, 1),
                    for_groups(2, 0)},
                   {{"epsilon", node.real("epsilon", 1e-5f)}});
  if (by_group) return rewriter.replace(node, "Reshape", {normalized, rewriter.add_integers(node, shape)});
  return replace_by_channel_affine(node, rewriter, rewriter.add_reshape(node, normalized, shape),
                                   node.inputs[1], node.inputs[2]);
}

bool lower_rms_norm(Node& node, Rewriter& rewriter) {
  const std::string& x = node.inputs[0];
  Integers axes = first_integers(rewriter.shape_of(x).size());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(node.integer("axis", -1), axes.size()));
  const std::string mean = rewriter.add(
      node, "ReduceMean", {rewriter.add(node, "Mul", {x, x}), rewriter.add_integers(node, axes)});
  const std::string spread =
      rewriter.add(node, "Add", {mean, rewriter.add_scalar(node, node.real("epsilon", 1e-5f))});
  return rewriter.replace(
      node, "Mul", {rewriter.add(node, "Div", {x, rewriter.add(node, "Sqrt", {spread})}), node.inputs[1]});
}

bool lower_lp_norm(Node& node, Rewriter& rewriter) {
  const std::int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) fail("p is {} and must be 1 or 2", p);
  const std::string norm =
      rewriter.add(node, p == 1 ? "ReduceL1" : "ReduceL2",
                   {node.inputs[0], rewriter.add_integers(node, {node.integer("axis", -1)})});
  const std::string least = rewriter.add_scalar(node, std::numeric_limits<float>::min());
  return rewriter.replace(node, "Div", {node.inputs[0], rewriter.add(node, "Max", {norm, least})});
}

// Sum, Mean, Max and Min take any number of inputs.
bool lower_variadic(Node& node, Rewriter& rewriter) {
  const std::string op = node.op == "Sum" || node.op == "Mean" ? "Add" : node.op;
  const size_t count = node.inputs.size();
  if (count == 1) return rewriter.forward(node, node.inputs[0]);
  if (count == 2 && op == node.op) return false;
  std::string total = node.inputs[0];
  for (size_t i = 1; i + 1 < count; ++i) total = rewriter.add(node, op, {total, node.inputs[i]});
  if (node.op != "Mean") return rewriter.replace(node, op, {total, node.inputs.back()});
  return rewriter.replace(
      node, "Div", {rewriter.add(node, op, {total, node.inputs.back()}), rewriter.add_scalar(node, count)});
}

bool lower_triangle(Node& node, Rewriter& rewriter) {
  const TensorType type = rewriter.type_of(node.inputs[0]);
  require_rank(Tensor::placeholder(type), 2);
  const auto count_to = [&](std::int64_t end) {
    return rewriter.add(node, "Range",
                        {rewriter.add_integers(node, {0}), rewriter.add_integers(node, {end}),
                         rewriter.add_integers(node, {1})});
  };
  const std::int64_t rows = type.shape.end()[-2];
  const std::string diagonals = rewriter.add(
      node, "Sub", {count_to(type.shape.back()), rewriter.add_reshape(node, count_to(rows), {-1, 1})});
  const std::string kept =
      rewriter.add(node, node.integer("upper", 1) != 0 ? "GreaterOrEqual" : "LessOrEqual",
                   {diagonals, node.has_input(1) ? node.inputs[1] : rewriter.add_integers(node, {0})});
  return rewriter.replace(node, "Where",
                          {kept, node.inputs[0], rewriter.add_constant(node, Tensor(type.element, {}))});
}

// An operator of the first opsets, with which converted Darknet and Core ML models begin.
bool lower_image_scaler(Node& node, Rewriter& rewriter) {
  require_rank(Tensor::placeholder(rewriter.type_of(node.inputs[0])), 2);
  const std::vector<float> biases = node.reals("bias");
  const std::vector<float> scales(biases.size(), node.real("scale", 1));
  const auto list = [&](const auto& values) {
    return rewriter.add_constant(node, Tensor::of({std::ssize(values)}, values));
  };
  return replace_by_channel_affine(node, rewriter, node.inputs[0], list(scales), list(biases));
}

bool lower_cast_like(Node& node, Rewriter& rewriter) {
  const std::int64_t to = onnx_code(rewriter.type_of(node.inputs[1]).element);
  return rewriter.replace(node, "Cast", {node.inputs[0]}, {{"to", to}});
}

bool lower_swish(Node& node, Rewriter& rewriter) {
  const std::string& x = node.inputs[0];
  const float alpha = node.real("alpha", node.op == "QuickGelu" ? 1.702f : 1);
  const std::string steeper =
      alpha == 1 ? x : rewriter.add(node, "Mul", {x, rewriter.add_scalar(node, alpha)});
  return rewriter.replace(node, "Mul", {x, rewriter.add(node, "Sigmoid", {steeper})});
}

bool lower_runtime_gelu(Node& node, Rewriter& rewriter) {
  const std::string x =
      node.has_input(1) ? rewriter.add(node, "Add", {node.inputs[0], node.inputs[1]}) : node.inputs[0];
  return rewriter.replace(node, "Gelu", {x}, {{"approximate", node.op == "FastGelu" ? "tanh" : "none"}});
}

// [batch, heads, tokens, features], from that or from [batch, tokens, heads * features].
std::string split_heads(const Node& node, Rewriter& rewriter, size_t input) {
  const std::string& tensor = node.inputs[input];
  const Shape shape = rewriter.shape_of(tensor);
  if (shape.size() == 4) return tensor;
  if (shape.size() != 3) fail("an input of shape {} must have 3 or 4 dimensions", to_string(shape));
  const std::int64_t heads = node.integer(input == 0 ? "q_num_heads" : "kv_num_heads", 1);
  return rewriter.add(node, "Transpose",
                      {rewriter.add_reshape(node, tensor, {shape[0], shape[1], heads, -1})},
                      {{"perm", Integers{0, 2, 1, 3}}});
}

bool lower_attention(Node& node, Rewriter& rewriter) {
  if (node.has_input(4) || node.has_input(6) || node.integer("is_causal", 0) != 0 ||
      node.real("softcap", 0) != 0 || node.integer("left_window_size", -1) >= 0 ||
      node.integer("right_window_size", -1) >= 0) {
    fail(
        "causal, cached, capped and windowed attention is not supported; export the model at opset 22 or "
        "lower");
  }
  const std::string queries = split_heads(node, rewriter, 0);
  const std::string keys =
      rewriter.add(node, "Transpose", {split_heads(node, rewriter, 1)}, {{"perm", Integers{0, 1, 3, 2}}});
  const float scale = node.real("scale", 1 / std::sqrt(rewriter.shape_of(queries)[3]));
  std::string scores = rewriter.add(
      node, "MatMul", {rewriter.add(node, "Mul", {queries, rewriter.add_scalar(node, scale)}), keys});
  if (node.has_input(3)) {
    scores = rewriter.type_of(node.inputs[3]).element == DataType::boolean
                 ? rewriter.add(node, "Where", {node.inputs[3], scores, rewriter.add_scalar(node, -INFINITY)})
                 : rewriter.add(node, "Add", {scores, node.inputs[3]});
  }
  const std::vector<std::string> weighted{rewriter.add(node, "Softmax", {scores}),
                                          split_heads(node, rewriter, 2)};
  if (queries == node.inputs[0]) return rewriter.replace(node, "MatMul", weighted);
  const std::string tokens = rewriter.add(node, "Transpose", {rewriter.add(node, "MatMul", weighted)},
                                          {{"perm", Integers{0, 2, 1, 3}}});
  return rewriter.replace(node, "Reshape", {tokens, rewriter.add_integers(node, {0, 0, -1})});
}

constexpr Lowering kCompositeLowerings[] = {
    {"Attention", lower_attention, 3},
    {"BatchNormalization", lower_batch_norm, 5},
    {"CastLike", lower_cast_like, 2},
    {"GroupNormalization", lower_group_norm, 3},
    {"ImageScaler", lower_image_scaler},
    {"LpNormalization", lower_lp_norm},
    {"Max", lower_variadic},
    {"Mean", lower_variadic},
    {"Min", lower_variadic},
    {"RMSNormalization", lower_rms_norm, 2},
    {"Sum", lower_variadic},
    {"Swish", lower_swish},
    {"Trilu", lower_triangle},
    {"com.microsoft.BiasGelu", lower_runtime_gelu, 2},
    {"com.microsoft.FastGelu", lower_runtime_gelu},
    {"com.microsoft.Gelu", lower_runtime_gelu},
    {"com.microsoft.QuickGelu", lower_swish},
};

}  // namespace

std::span<const Lowering> composite_lowerings() { return kCompositeLowerings; }

}  // namespace spotter::engine
