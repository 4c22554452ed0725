// Operators that, once shapes are fixed, are a constant, a Reshape, a Transpose or nothing at all.
#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

bool replace_by_constant(const Node& node, Rewriter& rewriter, Tensor value) {
  if (rewriter.wiring().is_output(node.outputs[0]))
    return rewriter.forward(node, rewriter.add_constant(node, std::move(value)));
  rewriter.define_constant(node.outputs[0], std::move(value));
  return true;
}

bool replace_by_reshape(const Node& node, Rewriter& rewriter, const std::string& input, const Shape& shape) {
  Attributes attributes;
  if (element_count(shape) == 0) attributes["allowzero"] = std::int64_t{1};
  return rewriter.replace(node, "Reshape", {input, rewriter.add_integers(node, shape)}, attributes);
}

Tensor stated_value(const Node& node) {
  if (node.has("value_int")) return Tensor::of<std::int64_t>({}, {node.integer("value_int", 0)});
  if (node.has("value_float")) return Tensor::of<float>({}, {node.real("value_float", 0)});
  if (node.has("value_ints"))
    return Tensor::of({std::ssize(node.integers("value_ints"))}, node.integers("value_ints"));
  if (node.has("value_floats"))
    return Tensor::of({std::ssize(node.reals("value_floats"))}, node.reals("value_floats"));
  const Tensor* value = node.has("value") ? std::get_if<Tensor>(&node.attributes.at("value")) : nullptr;
  if (!value) fail("its value must be a dense tensor of numbers");
  return *value;
}

bool lower_constant(Node& node, Rewriter& rewriter) {
  return replace_by_constant(node, rewriter, stated_value(node));
}

bool lower_constant_of_shape(Node& node, Rewriter& rewriter) {
  const Tensor value = node.has("value") ? stated_value(node) : Tensor(DataType::f32, {});
  require_count(&value, 1, "value");
  return rewriter.replace(node, "Expand", {rewriter.add_constant(node, value.reshaped({})), node.inputs[0]});
}

bool lower_shape(Node& node, Rewriter& rewriter) {
  const Shape& shape = rewriter.shape_of(node.inputs[0]);
  const std::int64_t rank = shape.size();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound(node.integer("start", 0));
  const Shape part(shape.begin() + start, shape.begin() + std::max(start, bound(node.integer("end", rank))));
  return replace_by_constant(node, rewriter, Tensor::of({std::ssize(part)}, part));
}

bool lower_size(Node& node, Rewriter& rewriter) {
  return replace_by_constant(
      node, rewriter, Tensor::of<std::int64_t>({}, {element_count(rewriter.shape_of(node.inputs[0]))}));
}

bool lower_identity(Node& node, Rewriter& rewriter) { return rewriter.forward(node, node.inputs[0]); }

bool lower_dropout(Node& node, Rewriter& rewriter) {
  if (node.has_input(2) && rewriter.required_value(node, 2).integers() != Integers{0}) {
    fail("it is in training mode; export the model for inference, after model.eval()");
  }
  if (node.outputs.size() > 1 && (rewriter.wiring().is_output(node.outputs[1]) ||
                                  !rewriter.wiring().consumers(node.outputs[1]).empty())) {
    const std::string kept = rewriter.add_constant(node, Tensor::of<bool>({}, {true}));
    const std::string shape = rewriter.add_integers(node, rewriter.shape_of(node.inputs[0]));
    rewriter.emit({.op = "Expand", .inputs = {kept, shape}, .outputs = {node.outputs[1]}, .name = node.name});
  }
  return lower_identity(node, rewriter);
}

bool lower_flatten(Node& node, Rewriter& rewriter) {
  const std::span shape = rewriter.shape_of(node.inputs[0]);
  const std::int64_t given = node.integer("axis", 1);
  const int axis = given == std::ssize(shape) ? given : resolve_axis(given, shape.size());
  return replace_by_reshape(node, rewriter, node.inputs[0],
                            {element_count(shape.first(axis)), element_count(shape.subspan(axis))});
}

Integers listed_axes(const Node& node, const Rewriter& rewriter) {
  return node.has_input(1) ? rewriter.required_value(node, 1).integers() : node.integers("axes");
}

bool lower_squeeze(Node& node, Rewriter& rewriter) {
  const Shape& from = rewriter.shape_of(node.inputs[0]);
  const Integers axes = resolve_axes(listed_axes(node, rewriter), from.size());
  Shape shape;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const bool goes = axes.empty() ? from[axis] == 1 : std::ranges::count(axes, axis) > 0;
    if (goes && from[axis] != 1) fail("axis {} of {} is not 1", axis, to_string(from));
    if (!goes) shape.push_back(from[axis]);
  }
  return replace_by_reshape(node, rewriter, node.inputs[0], shape);
}

bool lower_unsqueeze(Node& node, Rewriter& rewriter) {
  const Shape& from = rewriter.shape_of(node.inputs[0]);
  const Integers axes = listed_axes(node, rewriter);
  Shape shape(from.size() + axes.size(), -1);
  for (const std::int64_t axis : resolve_axes(axes, shape.size())) shape[axis] = 1;
  for (auto next = from.begin(); std::int64_t & size : shape) {
    if (size < 0) size = *next++;
  }
  return replace_by_reshape(node, rewriter, node.inputs[0], shape);
}

// DepthToSpace and SpaceToDepth.
bool lower_block_shuffle(Node& node, Rewriter& rewriter) {
  const Shape& from = rewriter.shape_of(node.inputs[0]);
  const std::int64_t b = node.integer("blocksize", 0);
  if (from.size() != 4 || b < 1 || b > INT16_MAX)
    fail("blocks of {} do not fit the input {}", b, to_string(from));
  const auto [n, c, h, w] = std::array{from[0], from[1], from[2], from[3]};
  const auto shuffle = [&](const Shape& blocks, const Integers& order, const Shape& result) {
    const std::string split = rewriter.add_reshape(node, node.inputs[0], blocks);
    return replace_by_reshape(node, rewriter, rewriter.add(node, "Transpose", {split}, {{"perm", order}}),
                              result);
  };
  const bool depth_first = choice(node, "mode", {"DCR", "CRD"}) == 0;
  if (node.op == "SpaceToDepth") {
    const Integers order = depth_first ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4};
    return shuffle({n, c, h / b, b, w / b, b}, order, {n, c * b * b, h / b, w / b});
  }
  const Shape result{n, c / (b * b), h * b, w * b};
  if (depth_first) return shuffle({n, b, b, result[1], h, w}, {0, 3, 4, 1, 5, 2}, result);
  return shuffle({n, result[1], b, b, h, w}, {0, 1, 4, 2, 5, 3}, result);
}

constexpr Lowering kShapeLowerings[] = {
    {"Constant", lower_constant, 0},
    {"ConstantOfShape", lower_constant_of_shape},
    {"DepthToSpace", lower_block_shuffle},
    {"Dropout", lower_dropout},
    {"Flatten", lower_flatten},
    {"Identity", lower_identity},
    {"Shape", lower_shape},
    {"Size", lower_size},
    {"SpaceToDepth", lower_block_shuffle},
    {"Squeeze", lower_squeeze},
    {"Unsqueeze", lower_unsqueeze},
};

}  // namespace

std::span<const Lowering> shape_lowerings() { return kShapeLowerings; }

}  // namespace spotter::engine
