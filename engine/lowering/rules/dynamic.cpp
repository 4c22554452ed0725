// Quantization whose range is measured on every frame.
#include <algorithm>
#include <cmath>

#include "engine/kernels/rows.h"
#include "engine/lowering/rules/rules.h"

namespace spotter::engine {

bool lower_dynamic_quantize(Builder& builder, const Node& node) {
  const auto form = working_form(builder, node.inputs[0]);
  if (!form || node.outputs.size() != 3) return false;
  const Strided input = strided(builder, node.inputs[0]);
  const std::vector<int> order = input.layout.order();
  const bool in_rows = input.layout.strides[order.back()] == 1;
  const int length = in_rows ? static_cast<int>(input.layout.shape[order.back()]) : 1;
  const auto offsets = input.layout.transposed({order.begin(), order.end() - (in_rows ? 1 : 0)}).offsets();

  const auto scalar = [&](DataType element) { return builder.add_array(element, {}); };
  const Strided scale = scalar(DataType::f32);
  const Strided zero = scalar(DataType::u8);
  const Strided inverse = scalar(DataType::f32);
  StepInfo info = builder.describe_step("Range", fmt::format("rows:{}", to_string(builder.options.isa)));
  info.output_shape = {};
  builder.add_step(info, {input.buffer}, {scale.buffer, zero.buffer, inverse.buffer},
                   [=, isa = builder.options.isa](const Context& context) {
                     const auto [low, high] = range_of_rows(
                         isa, {reinterpret_cast<const float*>(context.origins[input.buffer] + input.offset),
                               offsets, length});
                     const float step = high > low ? (high - low) / 255 : 1;
                     *reinterpret_cast<float*>(context.origins[scale.buffer]) = step;
                     *reinterpret_cast<float*>(context.origins[inverse.buffer]) = 1 / step;
                     *context.origins[zero.buffer] =
                         static_cast<std::byte>(std::lrint(std::clamp(-low / step, 0.0F, 255.0F)));
                   });
  builder.set(node.outputs[1], scale);
  builder.set(node.outputs[2], zero);

  Pending pending = identity_layer(builder, view_in_form(builder, node.inputs[0], *form));
  combine(builder, pending, Stage::Kind::multiply, view_in_form(builder, inverse, *form));
  combine(builder, pending, Stage::Kind::add, view_in_form(builder, zero, *form));
  return builder.yield(store(builder, std::move(pending), DataType::u8,
                             "the model measures this tensor's range on every frame"));
}

}  // namespace spotter::engine
