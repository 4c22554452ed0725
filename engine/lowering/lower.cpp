#include "engine/lowering/lower.h"

#include <algorithm>

#include "engine/lowering/heads.h"
#include "engine/lowering/rules/rules.h"

namespace spotter::engine {
namespace {

void add_pixel_input(Builder& builder, const PixelInput& pixels) {
  const Graph& graph = builder.graph;
  const Shape& shape = graph.type_of(graph.inputs[0]).shape;
  const int axis = pixels.channels_last ? 3 : 1;
  if (graph.inputs.size() != 1 || shape.size() != 4 || shape[0] != 1 ||
      shape[axis] != std::ssize(pixels.scale)) {
    fail("the model must take one picture of {} channels, but its input is {}", pixels.scale.size(),
         to_string(shape));
  }
  const int top = pixels.channels_last ? 1 : 2;
  View view{Form::image(shape[axis], shape[top], shape[top + 1])};
  if (pixels.channels_last) view.form.layout = Layout::row_major(shape);
  const int buffer = builder.add_buffer({.element = DataType::u8,
                                         .height = view.form.height,
                                         .width = view.form.width,
                                         .pixel_bytes = view.form.channels,
                                         .pinned = true});
  for (int c = 0; c < view.form.channels; ++c) {
    view.lanes.push_back(
        {.source = {buffer}, .byte = c, .scale = pixels.scale[c], .offset = pixels.offset[c]});
  }
  if (!fits_lanes(builder, graph.inputs[0])) {
    fail("the model's input is {}; a picture can be given only as floats or bytes",
         to_string(graph.type_of(graph.inputs[0]).element));
  }
  builder.set(graph.inputs[0], view);
  builder.plan.inputs.push_back({buffer});
  builder.plan.takes_pixels = true;
}

void add_inputs(Builder& builder) {
  for (const std::string& name : builder.graph.inputs)
    builder.plan.input_types.push_back(builder.graph.type_of(name));
  if (builder.options.pixels) return add_pixel_input(builder, *builder.options.pixels);
  for (const std::string& name : builder.graph.inputs) {
    const TensorType& type = builder.graph.type_of(name);
    const Strided array = builder.add_array(type.element, Layout::row_major(type.shape));
    builder.plan.buffers[array.buffer].pinned = true;
    builder.plan.inputs.push_back({array.buffer});
    builder.set(name, array);
  }
}

// Runs the operator's own loops, on arrays in ONNX's layout.
void lower_plainly(Builder& builder, const Node& node) {
  const std::vector<Tensor> known = builder.inputs_of(node);
  std::vector<std::pair<size_t, Strided>> inputs;
  std::vector<int> reads;
  for (size_t i = 0; i < known.size(); ++i) {
    if (!node.has_input(i) || builder.is_constant(node.inputs[i])) continue;
    inputs.emplace_back(i, row_major(builder, node.inputs[i], node.op + " has no kernel for other layouts"));
    reads.push_back(inputs.back().second.buffer);
  }
  const std::vector<TensorType> types = infer_types(node, pointers_to(node, known));
  std::vector<int> writes;
  for (size_t i = 0; i < types.size(); ++i) {
    const Strided array = builder.add_array(types[i].element, Layout::row_major(types[i].shape));
    writes.push_back(array.buffer);
    builder.set(node.outputs[i], array);
  }
  StepInfo info = builder.describe_step(node.op, "plain");
  if (node.op.starts_with("Conv")) {
    const Shape& counted = node.op == "ConvTranspose" ? known[0].shape() : types[0].shape;
    info.multiplications = element_count(counted) * element_count(std::span(known[1].shape()).subspan(1));
  }
  builder.add_step(info, reads, writes, [=, op = find_operator(node)](const Context& context) {
    std::vector<Tensor> given = known;
    for (const auto& [i, array] : inputs) {
      given[i] = Tensor::borrow(known[i].type(), context.origins[array.buffer] + array.offset);
    }
    std::vector<Tensor> results;
    for (size_t i = 0; i < types.size(); ++i)
      results.push_back(Tensor::borrow(types[i], context.origins[writes[i]]));
    in_context(describe(node), [&] { op->evaluate(node, pointers_to(node, given), results); });
  });
}

bool has_empty_tensor(const Builder& builder, const Node& node) {
  const auto empty = [&](const std::string& name) {
    return !name.empty() && builder.graph.type_of(name).bytes() == 0;
  };
  // Resize marks an unused input with an empty constant.
  const auto inputs = std::span(node.inputs).first(node.op == "Resize" ? 1 : node.inputs.size());
  return std::ranges::any_of(inputs, empty) || std::ranges::any_of(node.outputs, empty);
}

}  // namespace

Plan lower(const Graph& prepared, const CompileOptions& options) {
  if (options.precision == FloatPrecision::bf16 && !has_bf16(options.isa)) {
    fail("the precision bf16 needs a CPU with AVX-512 BF16, which this one lacks; use fp32");
  }
  const Graph graph = join_heads_last(prepared);
  Builder builder(graph, options);
  builder.bits = bit_tensors(graph, builder.wiring);
  add_inputs(builder);
  for (const Node& node : graph.nodes) {
    if (!builder.begin(node)) continue;
    const LoweringRule rule = has_empty_tensor(builder, node) ? nullptr : lowering_rule(node);
    if (rule == nullptr || !rule(builder, node)) lower_plainly(builder, node);
  }
  for (const std::string& name : graph.outputs) {
    const Node output{.op = "Output", .outputs = {name}, .name = name};
    builder.attribute_to(output);
    const Strided array = row_major(builder, name, "outputs are in ONNX's layout");
    builder.plan.outputs.push_back({array.buffer, array.offset});
    builder.plan.output_types.push_back(graph.type_of(name));
  }
  complete(builder.plan, options.table);
  return std::move(builder.plan);
}

}  // namespace spotter::engine
