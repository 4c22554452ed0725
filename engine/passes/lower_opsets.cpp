// Operators that stay, brought from the forms of other opsets to that of kOpset.
#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

void set_input(Node& node, size_t index, std::string name) {
  node.inputs.resize(std::max(node.inputs.size(), index + 1));
  node.inputs[index] = std::move(name);
}

void list_to_input(Node& node, Rewriter& rewriter, const std::string& attribute, size_t index) {
  if (node.has(attribute)) set_input(node, index, rewriter.add_integers(node, node.integers(attribute)));
  node.attributes.erase(attribute);
}

void real_to_input(Node& node, Rewriter& rewriter, const std::string& attribute, size_t index) {
  if (node.has(attribute)) set_input(node, index, rewriter.add_scalar(node, node.real(attribute, 0)));
  node.attributes.erase(attribute);
}

bool drop_unread_outputs(Node& node, Rewriter& rewriter) {
  const Wiring& wiring = rewriter.wiring();
  while (node.outputs.size() > 1 && wiring.consumers(node.outputs.back()).empty() &&
         !wiring.is_output(node.outputs.back())) {
    node.outputs.pop_back();
  }
  return false;
}

bool upgrade_clip(Node& node, Rewriter& rewriter) {
  real_to_input(node, rewriter, "min", 1);
  real_to_input(node, rewriter, "max", 2);
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (rewriter.dequantizer(node.inputs[i]))
      node.inputs[i] = rewriter.add_constant(node, rewriter.required_value(node, i));
  }
  return false;
}

bool upgrade_pad(Node& node, Rewriter& rewriter) {
  list_to_input(node, rewriter, "pads", 1);
  real_to_input(node, rewriter, "value", 2);
  return false;
}

bool upgrade_slice(Node& node, Rewriter& rewriter) {
  list_to_input(node, rewriter, "starts", 1);
  list_to_input(node, rewriter, "ends", 2);
  list_to_input(node, rewriter, "axes", 3);
  return false;
}

bool upgrade_split(Node& node, Rewriter& rewriter) {
  list_to_input(node, rewriter, "split", 1);
  node.attributes.erase("num_outputs");
  if (node.has_input(1)) return false;
  const Shape& shape = rewriter.shape_of(node.inputs[0]);
  const std::int64_t size = shape[resolve_axis(node.integer("axis", 0), shape.size())];
  const std::int64_t parts = node.outputs.size();
  Integers sizes(parts, (size + parts - 1) / parts);
  sizes.back() = size - sizes[0] * (parts - 1);
  set_input(node, 1, rewriter.add_integers(node, sizes));
  return false;
}

bool upgrade_reduction(Node& node, Rewriter& rewriter) {
  list_to_input(node, rewriter, "axes", 1);
  return false;
}

bool upgrade_top_k(Node& node, Rewriter& rewriter) {
  if (node.has("k")) set_input(node, 1, rewriter.add_integers(node, {node.integer("k", 0)}));
  node.attributes.erase("k");
  return false;
}

// Before opset 13, a softmax covered all axes from `axis` on.
bool upgrade_softmax(Node& node, Rewriter& rewriter) {
  if (node.opset >= 13) return false;
  const Shape shape = rewriter.shape_of(node.inputs[0]);
  const int axis = resolve_axis(node.integer("axis", 1), shape.size());
  const std::int64_t length = element_count(std::span(shape).subspan(axis));
  if (const auto whole = std::find(shape.begin() + axis, shape.end(), length); whole != shape.end()) {
    node.attributes["axis"] = whole - shape.begin();
    return false;
  }
  const std::string rows =
      rewriter.add(node, node.op, {rewriter.add_reshape(node, node.inputs[0], {-1, length})});
  return rewriter.replace(node, "Reshape", {rows, rewriter.add_integers(node, shape)});
}

// Upsample, and Resize before opset 11, have one mapping of coordinates.
bool upgrade_upsample(Node& node, Rewriter& rewriter) {
  const std::vector<float> listed = node.reals("scales");
  if (!node.has_input(1))
    set_input(node, 1, rewriter.add_constant(node, Tensor::of({std::ssize(listed)}, listed)));
  const bool shrinks =
      std::ranges::any_of(rewriter.required_value(node, 1).floats(), [](float scale) { return scale < 1; });
  const std::string mode = node.text("mode", "nearest");
  return rewriter.replace(node, "Resize", {node.inputs[0], "", node.inputs[1]},
                          {{"mode", mode == "bilinear" ? "linear" : mode},
                           {"coordinate_transformation_mode", "asymmetric"},
                           {"nearest_mode", shrinks ? "ceil" : "floor"}});
}

bool upgrade_resize(Node& node, Rewriter& rewriter) {
  if (node.opset < 11) return upgrade_upsample(node, rewriter);
  // The region serves only a mode that is not supported, and an empty tensor stood for an omitted one.
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (i == 1 || (node.has_input(i) && element_count(rewriter.shape_of(node.inputs[i])) == 0))
      node.inputs[i].clear();
  }
  if (node.text("coordinate_transformation_mode", "") == "tf_half_pixel_for_nn" &&
      node.text("mode", "nearest") == "nearest" && node.text("nearest_mode", "") == "floor") {
    node.attributes["coordinate_transformation_mode"] = "half_pixel";
    node.attributes["nearest_mode"] = "round_prefer_ceil";
  }
  return false;
}

bool upgrade_cast(Node& node, Rewriter& rewriter) {
  DataType to = from_onnx_code(node.integer("to", 0));
  if (is_float(to)) to = DataType::f32;
  node.attributes = {{"to", std::int64_t{onnx_code(to)}}};
  return rewriter.type_of(node.inputs[0]).element == to && rewriter.forward(node, node.inputs[0]);
}

// Before opset 7, the second operand's axes began at `axis`, and a list of slopes ran along the channels.
bool upgrade_broadcast(Node& node, Rewriter& rewriter) {
  if (node.opset >= 7) return false;
  const size_t rank = rewriter.shape_of(node.inputs[0]).size();
  Shape shape = rewriter.shape_of(node.inputs[1]);
  if (node.has("axis") || (node.op == "PRelu" && rank > 1 && shape.size() == 1)) {
    shape.resize(std::max(shape.size(), rank - resolve_axis(node.integer("axis", 1), rank)), 1);
    node.inputs[1] = rewriter.add_reshape(node, node.inputs[1], shape);
  }
  node.attributes.clear();
  return false;
}

bool upgrade_gemm(Node& node, Rewriter&) {
  node.attributes.erase("broadcast");
  return false;
}

bool upgrade_grid_sample(Node& node, Rewriter&) {
  if (node.text("mode", "") == "bilinear") node.attributes["mode"] = "linear";
  return false;
}

bool upgrade_scatter(Node& node, Rewriter&) {
  node.op = "ScatterElements";
  return false;
}

constexpr Lowering kOpsetLowerings[] = {
    {"Add", upgrade_broadcast, 2},
    {"Cast", upgrade_cast},
    {"Clip", upgrade_clip},
    {"Div", upgrade_broadcast, 2},
    {"Gemm", upgrade_gemm},
    {"GridSample", upgrade_grid_sample},
    {"LayerNormalization", drop_unread_outputs},
    {"LogSoftmax", upgrade_softmax},
    {"MaxPool", drop_unread_outputs},
    {"Mul", upgrade_broadcast, 2},
    {"Pad", upgrade_pad},
    {"Pow", upgrade_broadcast, 2},
    {"PRelu", upgrade_broadcast, 2},
    {"ReduceL1", upgrade_reduction},
    {"ReduceL2", upgrade_reduction},
    {"ReduceLogSum", upgrade_reduction},
    {"ReduceLogSumExp", upgrade_reduction},
    {"ReduceMax", upgrade_reduction},
    {"ReduceMean", upgrade_reduction},
    {"ReduceMin", upgrade_reduction},
    {"ReduceProd", upgrade_reduction},
    {"ReduceSum", upgrade_reduction},
    {"ReduceSumSquare", upgrade_reduction},
    {"Resize", upgrade_resize},
    {"Scatter", upgrade_scatter},
    {"Slice", upgrade_slice},
    {"Softmax", upgrade_softmax},
    {"Split", upgrade_split},
    {"Sub", upgrade_broadcast, 2},
    {"TopK", upgrade_top_k},
    {"Upsample", upgrade_upsample},
};

}  // namespace

std::span<const Lowering> opset_lowerings() { return kOpsetLowerings; }

}  // namespace spotter::engine
