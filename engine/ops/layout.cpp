// Operators that make, cut, join and rearrange tensors without arithmetic.
#include <cmath>

#include "engine/ops/families.h"
#include "engine/ops/slice.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

Types infer_reshape(const Node& node, Inputs inputs) {
  const Shape& from = inputs[0]->shape();
  const Shape wanted = constant_input(inputs, 1, "shape").integers();
  Shape shape = wanted;
  for (size_t i = 0; i < std::min(shape.size(), from.size()); ++i) {
    if (shape[i] == 0 && node.integer("allowzero", 0) == 0) shape[i] = from[i];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = inputs[0]->count() / std::max<std::int64_t>(element_count(shape), 1);
  }
  if (element_count(shape) != inputs[0]->count()) {
    fail(
        "it cannot make {} into {}; a model runs only at the input size that it was exported for, unless it "
        "has dynamic axes",
        to_string(from), to_string(wanted));
  }
  return {{inputs[0]->element(), shape}};
}

void evaluate_reshape(const Node&, Inputs inputs, Outputs outputs) { convert(*inputs[0], outputs[0]); }

Integers permuted(const Node& node, const Integers& values) {
  const Integers forward = first_integers(values.size());
  Integers result = resolve_axes(node.integers("perm", {forward.rbegin(), forward.rend()}), values.size());
  if (result.size() != values.size()) fail("perm lists {} of {} axes", result.size(), values.size());
  for (std::int64_t& axis : result) axis = values[axis];
  return result;
}

Types infer_transpose(const Node& node, Inputs inputs) {
  return {{inputs[0]->element(), permuted(node, inputs[0]->shape())}};
}

void evaluate_transpose(const Node& node, Inputs inputs, Outputs outputs) {
  Shape shape = outputs[0].shape();
  Placement source{permuted(node, dense_strides(inputs[0]->shape()))};
  Placement target{dense_strides(shape)};
  // A long row that reads with a stride goes in strips, whose cache lines then serve the rows after it.
  constexpr std::int64_t kStrip = 64;
  while (!shape.empty() && shape.back() > kStrip && source.strides.back() > 1) {
    const std::int64_t left = std::exchange(shape.back(), kStrip) - kStrip;
    copy_elements(shape, *inputs[0], source, outputs[0], target);
    source.offset += kStrip * source.strides.back();
    target.offset += kStrip;
    shape.back() = left;
  }
  copy_elements(shape, *inputs[0], source, outputs[0], target);
}

Types infer_concat(const Node& node, Inputs inputs) {
  const int axis = resolve_axis(node.integer("axis", 1), inputs[0]->rank());
  TensorType type = inputs[0]->type();
  for (const Tensor* part : inputs.subspan(1)) {
    if (!part) fail("an input is missing");
    require_type(part, type.element);
    Shape fitting = type.shape;
    if (part->rank() > axis) fitting[axis] = part->shape()[axis];
    if (part->shape() != fitting) {
      fail(
          "it cannot join {} and {} along axis {}; check that the input's size is a multiple of the model's "
          "stride",
          to_string(inputs[0]->shape()), to_string(part->shape()), axis);
    }
    type.shape[axis] += fitting[axis];
  }
  return {type};
}

void evaluate_concat(const Node& node, Inputs inputs, Outputs outputs) {
  const int axis = resolve_axis(node.integer("axis", 1), outputs[0].rank());
  Placement place{dense_strides(outputs[0].shape())};
  for (const Tensor* part : inputs) {
    copy_elements(part->shape(), *part, {dense_strides(part->shape())}, outputs[0], place);
    place.offset += part->shape()[axis] * place.strides[axis];
  }
}

Types infer_split(const Node& node, Inputs inputs) {
  const int axis = resolve_axis(node.integer("axis", 0), inputs[0]->rank());
  const Integers sizes = constant_input(inputs, 1, "split").integers();
  if (sizes.size() != node.outputs.size())
    fail("it has {} sizes for {} outputs", sizes.size(), node.outputs.size());
  Types types(sizes.size(), inputs[0]->type());
  std::int64_t left = inputs[0]->shape()[axis];
  for (size_t i = 0; i < sizes.size() && left >= 0; ++i) {
    types[i].shape[axis] = sizes[i];
    left = sizes[i] < 0 ? -1 : left - sizes[i];
  }
  if (left != 0) fail("the parts {} do not add up to {}", to_string(sizes), inputs[0]->shape()[axis]);
  return types;
}

void evaluate_split(const Node& node, Inputs inputs, Outputs outputs) {
  const int axis = resolve_axis(node.integer("axis", 0), inputs[0]->rank());
  Placement place{dense_strides(inputs[0]->shape())};
  for (Tensor& part : outputs) {
    copy_elements(part.shape(), *inputs[0], place, part, {dense_strides(part.shape())});
    place.offset += part.shape()[axis] * place.strides[axis];
  }
}

Types infer_slice(const Node&, Inputs inputs) { return {{inputs[0]->element(), slice_range(inputs).shape}}; }

void evaluate_slice(const Node&, Inputs inputs, Outputs outputs) {
  const SliceRange range = slice_range(inputs);
  Placement place{dense_strides(inputs[0]->shape())};
  for (size_t axis = 0; axis < range.shape.size(); ++axis) {
    place.offset += range.starts[axis] * place.strides[axis];
    place.strides[axis] *= range.steps[axis];
  }
  copy_elements(range.shape, *inputs[0], place, outputs[0], {dense_strides(range.shape)});
}

Types infer_expand(const Node&, Inputs inputs) {
  return {{inputs[0]->element(),
           broadcast_shape(inputs[0]->shape(), constant_input(inputs, 1, "shape").integers())}};
}

void evaluate_expand(const Node&, Inputs inputs, Outputs outputs) { broadcast_into(*inputs[0], outputs[0]); }

Types infer_tile(const Node&, Inputs inputs) {
  const Integers repeats = constant_input(inputs, 1, "repeats").integers();
  require_count(inputs[1], inputs[0]->rank(), "list of repeats");
  element_count(repeats);
  TensorType type = inputs[0]->type();
  for (size_t axis = 0; axis < repeats.size(); ++axis) type.shape[axis] *= repeats[axis];
  return {type};
}

// A broadcast, once each axis has a new one before it.
void evaluate_tile(const Node&, Inputs inputs, Outputs outputs) {
  const Integers repeats = inputs[1]->integers();
  Shape from;
  Shape to;
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    from.insert(from.end(), {1, inputs[0]->shape()[axis]});
    to.insert(to.end(), {repeats[axis], inputs[0]->shape()[axis]});
  }
  Tensor tiles = outputs[0].reshaped(to);
  broadcast_into(inputs[0]->reshaped(from), tiles);
}

double range_parameter(Inputs inputs, size_t index) {
  require_count(inputs[index], 1, "start, limit or delta");
  return constant_input(inputs, index, "start, limit or delta").converted(DataType::f64).as<double>()[0];
}

Types infer_range(const Node&, Inputs inputs) {
  const double count =
      std::ceil((range_parameter(inputs, 1) - range_parameter(inputs, 0)) / range_parameter(inputs, 2));
  if (!(count < 0x1p62)) fail("the range has no end");
  return {{inputs[0]->element(), {static_cast<std::int64_t>(std::max(count, 0.0))}}};
}

void evaluate_range(const Node&, Inputs inputs, Outputs outputs) {
  const double start = range_parameter(inputs, 0);
  const double delta = range_parameter(inputs, 2);
  Tensor values(DataType::f64, outputs[0].shape());
  for (std::int64_t i = 0; double& value : values.as<double>()) value = start + delta * i++;
  convert(values, outputs[0]);
}

constexpr Operator kLayoutOperators[] = {
    {"Concat", infer_concat, evaluate_concat}, {"Expand", infer_expand, evaluate_expand, 2},
    {"Range", infer_range, evaluate_range, 3}, {"Reshape", infer_reshape, evaluate_reshape, 2},
    {"Slice", infer_slice, evaluate_slice, 3}, {"Split", infer_split, evaluate_split, 2},
    {"Tile", infer_tile, evaluate_tile, 2},    {"Transpose", infer_transpose, evaluate_transpose},
};

}  // namespace

SliceRange slice_range(Inputs inputs) {
  const Shape& shape = inputs[0]->shape();
  const Integers starts = constant_input(inputs, 1, "starts").integers();
  const Integers ends = constant_input(inputs, 2, "ends").integers();
  const size_t count = starts.size();
  const Integers axes = resolve_axes(
      optional_input(inputs, 3) ? constant_input(inputs, 3, "axes").integers() : first_integers(count),
      shape.size());
  const Integers steps =
      optional_input(inputs, 4) ? constant_input(inputs, 4, "steps").integers() : Integers(count, 1);
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    fail("its starts, ends, axes and steps differ in length");
  }
  SliceRange range{Integers(shape.size(), 0), Integers(shape.size(), 1), shape};
  for (size_t i = 0; i < count; ++i) {
    if (steps[i] == 0) fail("a step is 0");
    const std::int64_t size = shape[axes[i]];
    if (size == 0) continue;
    const std::int64_t step = std::clamp(steps[i], -size, size);
    const std::int64_t last = step > 0 ? size : size - 1;
    const std::int64_t start =
        std::clamp<std::int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, last);
    const std::int64_t end =
        std::clamp<std::int64_t>(ends[i] < 0 ? ends[i] + size : ends[i], last - size, last);
    range.starts[axes[i]] = start;
    range.steps[axes[i]] = step;
    range.shape[axes[i]] = std::max<std::int64_t>((end - start + step + (step > 0 ? -1 : 1)) / step, 0);
  }
  return range;
}

std::span<const Operator> layout_operators() { return kLayoutOperators; }

}  // namespace spotter::engine
