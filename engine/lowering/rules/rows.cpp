// Operators that work on each row along one axis.
#include "engine/kernels/rows.h"

#include "engine/lowering/rules/rules.h"

namespace spotter::engine {
namespace {

bool lower_rows(Builder& builder, const Node& node, int axis,
                const std::function<void(const Rows&)>& kernel) {
  Strided input = strided(builder, node.inputs[0]);
  const std::vector<int> order = input.layout.order(axis);
  const int length = static_cast<int>(input.layout.shape[axis]);
  if (length > 1 && input.layout.strides[axis] != 1) {
    input = packed(builder, node.inputs[0], order, node.op + " reads rows without gaps");
  }
  const Strided output = builder.add_array(DataType::f32, Layout::packed(input.layout.shape, order));
  const auto offsets = input.layout.transposed({order.begin(), order.end() - 1}).offsets();
  const StepInfo info =
      builder.describe_step(node.op, fmt::format("rows:{}", to_string(builder.options.isa)));
  builder.add_step(info, {input.buffer}, {output.buffer}, [=](const Context& context) {
    share_range(context.team, std::ssize(offsets), 1 + 4096 / length,
                [&](std::int64_t first, std::int64_t last) {
                  kernel({reinterpret_cast<const float*>(context.origins[input.buffer] + input.offset),
                          std::span(offsets).subspan(first, last - first), length,
                          reinterpret_cast<float*>(context.origins[output.buffer]) + first * length});
                });
  });
  return builder.yield(output);
}

}  // namespace

bool lower_softmax(Builder& builder, const Node& node) {
  const int axis = resolve_axis(node.integer("axis", -1), shape_of(builder, node.inputs[0]).size());
  // Rows that are a layer's columns, as the 16 bins of a box's side are, need no step of their own.
  const Layout layout = layout_of(builder, node.inputs[0]);
  if (layout.shape[axis] == kLanes && layout.strides[axis] == 1 &&
      !std::holds_alternative<Strided>(builder.value(node.inputs[0]))) {
    const auto form = working_form(builder, node.inputs[0]);
    Pending pending = form && form->layout == layout && !form->is_pixel_axis(axis)
                          ? open_terms(builder, node.inputs[0], *form)
                          : Pending();
    if (pending.layer && pending.layer->arrangement.lanes == whole_columns(form->channels).lanes) {
      pending.activate({Activation::Kind::softmax});
      pending.operations.push_back(node.op);
      return builder.yield(std::move(pending));
    }
  }
  return lower_rows(builder, node, axis,
                    [isa = builder.options.isa](const Rows& rows) { softmax_rows(isa, rows); });
}

bool lower_layer_normalization(Builder& builder, const Node& node) {
  const Shape& shape = shape_of(builder, node.inputs[0]);
  const int axis = resolve_axis(node.integer("axis", -1), shape.size());
  if (axis + 1 != std::ssize(shape) || node.outputs.size() != 1) return false;
  // With room for the kernel to read a whole last vector.
  std::vector<float> terms[2];
  for (const int i : {0, 1}) {
    if (node.has_input(i + 1)) {
      const Tensor* values = builder.constant(node.inputs[i + 1]);
      if (values == nullptr || values->count() != shape[axis] || values->rank() != 1) return false;
      terms[i] = values->floats();
    }
    terms[i].resize(shape[axis] + kLanes);
  }
  return lower_rows(
      builder, node, axis,
      [isa = builder.options.isa, scale = terms[0], bias = terms[1], epsilon = node.real("epsilon", 1e-5F)](
          const Rows& rows) { normalize_rows(isa, rows, scale.data(), bias.data(), epsilon); });
}

}  // namespace spotter::engine
