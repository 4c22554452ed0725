// Operators that move elements without changing them.
#include <algorithm>

#include "engine/lowering/rules/rules.h"
#include "engine/ops/slice.h"

namespace spotter::engine {
namespace {

Layout& layout_in(Value& value) {
  if (auto* array = std::get_if<Strided>(&value)) return array->layout;
  return (std::holds_alternative<View>(value) ? std::get<View>(value).form : std::get<Pending>(value).form)
      .layout;
}

bool reshape_in_place(Value& value, const Shape& shape) {
  const auto layout = layout_in(value).reshaped(shape);
  if (layout) layout_in(value) = *layout;
  return layout.has_value();
}

// One pixel that has every element as a lane, for a matrix product to read where they lie.
View flatten(const View& view, const Shape& shape) {
  View flat{Form::rows(Layout::row_major(shape), 1)};
  for (const std::int64_t index : view.form.layout.offsets()) {
    Lane lane = view.lanes[index % view.form.channels];
    const int pixel = static_cast<int>(index / view.form.channels);
    lane.y += pixel / view.form.width * lane.source.step_y >> lane.source.shift_y;
    lane.x += pixel % view.form.width * lane.source.step_x >> lane.source.shift_x;
    lane.source = {lane.source.buffer};
    flat.lanes.push_back(lane);
  }
  return flat;
}

// The part's layout, and the offset of its first element.
std::pair<Layout, std::int64_t> part_of(const Layout& whole, const SliceRange& range) {
  Layout part{range.shape};
  std::int64_t offset = 0;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    offset += range.starts[axis] * whole.strides[axis];
    part.strides.push_back(range.shape[axis] == 1 ? 0 : range.steps[axis] * whole.strides[axis]);
  }
  return {part, offset};
}

Strided slice_array(const Strided& array, const SliceRange& range) {
  const auto [layout, offset] = part_of(array.layout, range);
  return {array.buffer, array.offset + offset * static_cast<std::int64_t>(size_of(array.element)),
          array.element, layout};
}

std::optional<View> slice_view(View view, SliceRange range) {
  const Form whole = view.form;
  for (int axis = 0; axis < whole.layout.rank(); ++axis) {
    if (!whole.is_pixel_axis(axis)) continue;
    const std::int64_t size = whole.layout.shape[axis];
    const std::int64_t stride = whole.layout.strides[axis] / whole.channels;
    if (range.shape[axis] != size || range.steps[axis] != 1) {
      const bool across = stride == 1 && size == whole.width;
      if (!across && (stride != whole.width || size != whole.height)) return std::nullopt;
      if (!slice_pixels(view, across ? 1 : 0, range.starts[axis], range.steps[axis], range.shape[axis]))
        return std::nullopt;
      view.form.layout.shape[axis] = range.shape[axis];
    }
    range.starts[axis] = 0;
    range.shape[axis] = 1;
  }
  view.form.layout = Layout::packed(view.form.layout.shape, whole.layout.order());
  const auto [channels, first] = part_of(whole.layout, range);
  View part{view.form.with_channels(range.shape)};
  for (const std::int64_t c : channels.offsets()) part.lanes.push_back(view.lanes[first + c]);
  return part;
}

Value slice_value(Builder& builder, const std::string& tensor, const SliceRange& range) {
  if (const auto view = existing_view(builder, tensor)) {
    if (auto part = slice_view(*view, range)) return std::move(*part);
  }
  return slice_array(strided(builder, tensor), range);
}

SliceRange range_along(const Shape& shape, int axis, std::int64_t start, std::int64_t count) {
  SliceRange range{Integers(shape.size(), 0), Integers(shape.size(), 1), shape};
  range.starts[axis] = start;
  range.shape[axis] = count;
  return range;
}

std::optional<View> join_channels(Builder& builder, const Node& node, int axis) {
  std::vector<View> parts;
  Shape sizes;
  for (const std::string& input : node.inputs) {
    const auto view = existing_view(builder, input);
    if (!view || view->form.is_pixel_axis(axis)) return std::nullopt;
    parts.push_back(in_axis_order(*view));
    sizes = parts[0].form.channel_shape();
    sizes[axis] = shape_of(builder, node.outputs[0])[axis];
    if (view->form.with_channels(sizes) != parts[0].form.with_channels(sizes)) return std::nullopt;
  }
  View joined{parts[0].form.with_channels(sizes)};
  const std::int64_t rounds = element_count(std::span(sizes).first(axis));
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (const View& part : parts) {
      const std::int64_t count = part.form.channels / rounds;
      joined.lanes.insert(joined.lanes.end(), part.lanes.begin() + round * count,
                          part.lanes.begin() + (round + 1) * count);
    }
  }
  return joined;
}

// The tensors to copy. A Concat that only this one reads gives its own inputs, and so is never made.
void list_parts(Builder& builder, const Node& concat, const Strided& whole,
                std::vector<std::pair<std::string, Strided>>& parts) {
  const int axis = resolve_axis(concat.integer("axis", 0), whole.layout.rank());
  std::int64_t start = 0;
  for (const std::string& input : concat.inputs) {
    const std::int64_t count = shape_of(builder, input)[axis];
    const Strided part = slice_array(whole, range_along(whole.layout.shape, axis, start, count));
    start += count;
    const Node* inner = builder.wiring.producer(input);
    if (inner != nullptr && inner->op == "Concat" && builder.wiring.sole_consumer(input) != nullptr &&
        count > 0 && std::holds_alternative<Strided>(builder.value(input))) {
      list_parts(builder, *inner, part, parts);
    } else if (count > 0) {
      parts.emplace_back(input, part);
    }
  }
}

}  // namespace

bool slice_pixels(View& view, int axis, int start, int step, int count) {
  if (step < 1) return false;
  for (Lane& lane : view.lanes) {
    if ((axis == 0 ? lane.source.shift_y : lane.source.shift_x) != 0) return false;
    int& own_step = axis == 0 ? lane.source.step_y : lane.source.step_x;
    (axis == 0 ? lane.y : lane.x) += start * own_step;
    if (count > 1) own_step *= step;
  }
  (axis == 0 ? view.form.height : view.form.width) = count;
  return true;
}

bool lower_reshape(Builder& builder, const Node& node) {
  const Shape& shape = shape_of(builder, node.outputs[0]);
  Value value = builder.value(node.inputs[0]);
  if (const auto* view = std::get_if<View>(&value); view != nullptr && shape.size() == 2 && shape[0] == 1) {
    const Node* reader = builder.wiring.sole_consumer(node.outputs[0]);
    if (builder.bits.contains(node.outputs[0]) ||
        (reader != nullptr && (reader->op == "Gemm" || reader->op == "MatMul"))) {
      return builder.yield(flatten(*view, shape));
    }
  }
  if (reshape_in_place(value, shape)) return builder.yield(std::move(value));
  if (const auto view = existing_view(builder, node.inputs[0])) {
    value = in_axis_order(*view);
    if (reshape_in_place(value, shape)) return builder.yield(std::move(value));
  }
  Strided array = row_major(builder, node.inputs[0], "the new shape joins axes that lie apart");
  array.layout = Layout::row_major(shape);
  return builder.yield(array);
}

bool lower_transpose(Builder& builder, const Node& node) {
  Value value = builder.value(node.inputs[0]);
  Integers reversed = first_integers(layout_in(value).rank());
  std::ranges::reverse(reversed);
  layout_in(value) =
      layout_in(value).transposed(resolve_axes(node.integers("perm", reversed), reversed.size()));
  return builder.yield(std::move(value));
}

bool lower_slice(Builder& builder, const Node& node) {
  const std::vector<Tensor> inputs = builder.inputs_of(node);
  return builder.yield(slice_value(builder, node.inputs[0], slice_range(pointers_to(node, inputs))));
}

bool lower_split(Builder& builder, const Node& node) {
  if (std::ranges::count(node.outputs, "") > 0) return false;
  const Shape& shape = shape_of(builder, node.inputs[0]);
  const int axis = resolve_axis(node.integer("axis", 0), shape.size());
  std::int64_t start = 0;
  for (const std::string& output : node.outputs) {
    const std::int64_t count = shape_of(builder, output)[axis];
    builder.set(output, slice_value(builder, node.inputs[0], range_along(shape, axis, start, count)));
    start += count;
  }
  return true;
}

// One constant index is a slice.
bool lower_gather(Builder& builder, const Node& node) {
  const Tensor* index = builder.constant(node.inputs[1]);
  if (index == nullptr || index->count() != 1) return false;
  const Shape& shape = shape_of(builder, node.inputs[0]);
  const int axis = resolve_axis(node.integer("axis", 0), shape.size());
  const std::int64_t start = index->integers()[0];
  if (start < -shape[axis] || start >= shape[axis]) return false;
  Value part = slice_value(builder, node.inputs[0],
                           range_along(shape, axis, start < 0 ? start + shape[axis] : start, 1));
  return reshape_in_place(part, shape_of(builder, node.outputs[0])) && builder.yield(std::move(part));
}

bool lower_concat(Builder& builder, const Node& node) {
  const TensorType& type = builder.graph.type_of(node.outputs[0]);
  const int axis = resolve_axis(node.integer("axis", 0), type.shape.size());
  if (auto joined = join_channels(builder, node, axis)) return builder.yield(std::move(*joined));

  const std::string& largest = *std::ranges::max_element(
      node.inputs, {}, [&](const auto& name) { return shape_of(builder, name)[axis]; });
  const Strided whole =
      builder.add_array(type.element, builder.wiring.is_output(node.outputs[0])
                                          ? Layout::row_major(type.shape)
                                          : Layout::packed(type.shape, layout_of(builder, largest).order()));
  std::vector<std::pair<std::string, Strided>> parts;
  list_parts(builder, node, whole, parts);
  copy_tensors(builder, parts);
  return builder.yield(whole);
}

}  // namespace spotter::engine
