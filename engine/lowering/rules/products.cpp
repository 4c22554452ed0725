// Convolutions and matrix products.
#include <algorithm>

#include "engine/kernels/matrix_product.h"
#include "engine/lowering/rules/rules.h"
#include "engine/ops/window.h"

namespace spotter::engine {
namespace {

// One value for each output, from one for all or one for each.
std::vector<float> for_each_output(const Tensor& values, int outputs) {
  std::vector<float> result = values.floats();
  result.resize(outputs, result[0]);
  return result;
}

// Constant weights, whose outputs lie along `axis`: as integers if they are stored that way.
Filters filters_of(Builder& builder, const std::string& tensor, int axis) {
  const Shape& shape = shape_of(builder, tensor);
  const Strides strides = dense_strides(shape);
  Filters filters{.outputs = static_cast<int>(shape[axis]),
                  .output_stride = strides[axis],
                  .input_stride = strides[1 - axis]};
  filters.bias.resize(filters.outputs);
  const Node* coded = builder.wiring.producer(tensor);
  if (coded != nullptr && coded->op == "DequantizeLinear" &&
      size_of(builder.graph.type_of(coded->inputs[0]).element) == 1) {
    const Tensor& scale = *builder.constant(coded->inputs[1]);
    filters.integers = scale.count() == 1 || (scale.rank() == 1 && coded->integer("axis", 1) == axis);
  }
  if (!filters.integers) {
    filters.values = *builder.constant(tensor);
    filters.scales.assign(filters.outputs, 1);
    return filters;
  }
  filters.values = builder.constant(coded->inputs[0])->converted(DataType::f32);
  filters.scales = for_each_output(*builder.constant(coded->inputs[1]), filters.outputs);
  const auto zeros = for_each_output(*builder.constant(coded->inputs[2]), filters.outputs);
  if (std::ranges::count(zeros, 0) < filters.outputs) {
    const auto values = filters.values.as<float>();
    for (size_t i = 0; i < values.size(); ++i)
      values[i] -= zeros[i / filters.output_stride % filters.outputs];
  }
  return filters;
}

Pending pointwise_layer(Builder& builder, const std::string& input, int axis, const Filters& filters) {
  const View rows = rows_view(builder, input, axis);
  Shape sizes = rows.form.channel_shape();
  sizes[axis] = filters.outputs;
  return dense_layer(builder, rows, filters, {}, rows.form.with_channels(sizes));
}

// The last two axes as a matrix for oneDNN, and the offset of each matrix of the batch.
struct Matrices {
  Strided array;
  std::int64_t stride = 0;
  bool transposed = false;
  std::vector<std::int64_t> offsets;

  MatrixRef at(const Context& context, std::int64_t index, std::int64_t row) const {
    const auto* first = reinterpret_cast<const float*>(context.origins[array.buffer] + array.offset);
    return {first + offsets[index] + (transposed ? row : row * stride), stride, transposed};
  }
};

Matrices matrices_of(Builder& builder, const std::string& tensor, const Shape& batch) {
  Matrices matrices{strided(builder, tensor)};
  const int last = matrices.array.layout.rank() - 1;
  const auto runs_along = [&](int inner, int outer) {
    const Layout& layout = matrices.array.layout;
    matrices.stride = layout.shape[outer] == 1 ? layout.shape[inner] : layout.strides[outer];
    return (layout.shape[inner] == 1 || layout.strides[inner] == 1) && matrices.stride >= layout.shape[inner];
  };
  if (!runs_along(last, last - 1) && !(matrices.transposed = runs_along(last - 1, last))) {
    matrices.array = row_major(builder, tensor, "a matrix product reads rows or columns without gaps");
    runs_along(last, last - 1);
  }
  Layout outer = matrices.array.layout;
  outer.shape.resize(last - 1);
  outer.strides.resize(last - 1);
  matrices.offsets = outer.broadcast(batch).offsets();
  return matrices;
}

// Both factors change from frame to frame, as in attention.
bool lower_live_product(Builder& builder, const Node& node) {
  const Shape& shape = shape_of(builder, node.outputs[0]);
  const Shape batch(shape.begin(), shape.end() - 2);
  const std::int64_t rows = shape[batch.size()];
  const std::int64_t columns = shape.back();
  const std::int64_t depth = shape_of(builder, node.inputs[0]).back();
  const Matrices a = matrices_of(builder, node.inputs[0], batch);
  const Matrices b = matrices_of(builder, node.inputs[1], batch);
  const Strided result = builder.add_array(DataType::f32, Layout::row_major(shape));
  StepInfo info = builder.describe_step("MatMul", "onednn:sgemm");
  info.multiplications = element_count(shape) * depth;
  builder.add_step(info, {a.array.buffer, b.array.buffer}, {result.buffer}, [=](const Context& context) {
    // The bands do not depend on the team, so neither does the rounding.
    constexpr std::int64_t kBand = 256;
    const std::int64_t bands = (rows + kBand - 1) / kBand;
    share_range(context.team, std::ssize(a.offsets) * bands, 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t part = first; part < last; ++part) {
        const std::int64_t index = part / bands;
        const std::int64_t row = part % bands * kBand;
        float* to = reinterpret_cast<float*>(context.origins[result.buffer]) + (index * rows + row) * columns;
        matrix_product(std::min(kBand, rows - row), columns, depth, a.at(context, index, row),
                       b.at(context, index, 0), to, columns);
      }
    });
  });
  return builder.yield(result);
}

}  // namespace

Window2d window_2d(const Builder& builder, const Node& node) {
  const Window window = window_of(node, shape_of(builder, node.inputs[0]),
                                  node.op.starts_with("Conv") ? shape_of(builder, node.inputs[1]) : Shape());
  const auto narrow = [](std::int64_t value) { return static_cast<int>(value); };
  // Only the padding that some window reaches.
  const auto after = [&](int i) {
    return std::max(
        0, narrow((window.output[i] - 1) * window.strides[i] + (window.kernel[i] - 1) * window.dilations[i] +
                  1 - window.pads_begin[i] - window.input[i]));
  };
  const auto stride = [&](int i) { return window.output[i] == 1 ? 1 : narrow(window.strides[i]); };
  return {narrow(window.kernel[0]),
          narrow(window.kernel[1]),
          stride(0),
          stride(1),
          narrow(window.dilations[0]),
          narrow(window.dilations[1]),
          {narrow(window.pads_begin[0]), narrow(window.pads_begin[1]), after(0), after(1)}};
}

bool lower_convolution(Builder& builder, const Node& node) {
  const Shape& input = shape_of(builder, node.inputs[0]);
  const Shape& output = shape_of(builder, node.outputs[0]);
  if (input.size() != 4 || !builder.is_constant(node.inputs[1])) return false;
  if (node.has_input(2) && !builder.is_constant(node.inputs[2])) return false;
  const Window2d window = window_2d(builder, node);
  Filters filters = filters_of(builder, node.inputs[1], 0);
  filters.groups = static_cast<int>(node.integer("group", 1));
  if (node.has_input(2)) filters.bias = builder.constant(node.inputs[2])->floats();

  const bool depthwise = filters.groups == input[1] && filters.groups == output[1];
  const bool pointwise = window.height * window.width == 1 && window.pads == Margins() &&
                         std::equal(input.begin() + 2, input.end(), output.begin() + 2);
  Pending pending;
  if (pointwise && !depthwise) {
    pending = pointwise_layer(builder, node.inputs[0], 1, filters);
  } else if (const auto image = image_view(builder, node.inputs[0])) {
    const Form form = Form::image(output[1], output[2], output[3]);
    pending = depthwise ? depthwise_layer(builder, *image, filters, window, form)
                        : dense_layer(builder, *image, filters, window, form);
  } else {
    return false;
  }
  pending.layer->step->info.operation =
      fmt::format("{} {}x{}{}", depthwise ? "Depthwise" : "Conv", window.height, window.width,
                  window.stride_x > 1 ? fmt::format("/{}", window.stride_x) : "");
  return builder.yield(std::move(pending));
}

bool lower_matrix_product(Builder& builder, const Node& node) {
  const int rank = static_cast<int>(shape_of(builder, node.inputs[0]).size());
  const size_t other_rank = shape_of(builder, node.inputs[1]).size();
  if (builder.graph.type_of(node.outputs[0]).element != DataType::f32 || other_rank < 2) return false;
  if (!builder.is_constant(node.inputs[1]) || other_rank != 2) {
    return node.op == "MatMul" && rank >= 2 && lower_live_product(builder, node);
  }
  if (node.integer("transA", 0) != 0) return false;
  Filters filters = filters_of(builder, node.inputs[1], node.integer("transB", 0) != 0 ? 0 : 1);
  for (float& scale : filters.scales) scale *= node.real("alpha", 1);
  if (node.has_input(2)) {
    const Tensor* bias = builder.constant(node.inputs[2]);
    if (bias == nullptr || (bias->rank() == 2 && bias->shape()[0] > 1)) return false;
    filters.bias = for_each_output(*bias, filters.outputs);
    for (float& value : filters.bias) value *= node.real("beta", 1);
  }
  Pending pending = pointwise_layer(builder, node.inputs[0], rank - 1, filters);
  pending.layer->step->info.operation = node.op;
  return builder.yield(std::move(pending));
}

}  // namespace spotter::engine
