// Convolutions and matrix products.
#include <algorithm>
#include <cmath>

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

bool on_integers(const Node& node) { return node.op.ends_with("Integer"); }

void take_integers(Filters& filters, const Tensor& values, const Tensor* zero_points) {
  filters.integers = true;
  filters.values = values.converted(DataType::f32);
  if (zero_points == nullptr) return;
  const auto zeros = for_each_output(*zero_points, filters.outputs);
  if (std::ranges::count(zeros, 0) == filters.outputs) return;
  const auto all = filters.values.as<float>();
  for (size_t i = 0; i < all.size(); ++i) all[i] -= zeros[i / filters.output_stride % filters.outputs];
}

// The node's constant weights, whose outputs lie along `axis`: as integers if they are stored that way, and
// as signs if the input is bits.
Filters filters_of(Builder& builder, const Node& node, int axis) {
  const std::string& tensor = node.inputs[1];
  const Strides strides = dense_strides(shape_of(builder, tensor));
  Filters filters{.outputs = static_cast<int>(shape_of(builder, tensor)[axis]),
                  .output_stride = strides[axis],
                  .input_stride = strides[1 - axis]};
  filters.bias.resize(filters.outputs);
  filters.scales.assign(filters.outputs, 1);
  if (on_integers(node)) {
    take_integers(filters, *builder.constant(tensor),
                  node.has_input(3) ? builder.constant(node.inputs[3]) : nullptr);
    return filters;
  }
  const Node* coded = builder.wiring.producer(tensor);
  if (coded != nullptr && coded->op == "DequantizeLinear" &&
      size_of(builder.graph.type_of(coded->inputs[0]).element) == 1) {
    const Tensor& scale = *builder.constant(coded->inputs[1]);
    if (scale.count() == 1 || (scale.rank() == 1 && coded->integer("axis", 1) == axis)) {
      take_integers(filters, *builder.constant(coded->inputs[0]), builder.constant(coded->inputs[2]));
      filters.scales = for_each_output(scale, filters.outputs);
      return filters;
    }
  }
  filters.values = *builder.constant(tensor);
  if (builder.bits.contains(node.inputs[0])) {
    filters.scales = magnitudes_of(filters.values, axis).value();
    std::vector<float> signs = filters.values.floats();
    for (float& sign : signs) sign = sign == 0 ? 0 : std::copysign(1.0F, sign);
    filters.values = Tensor::of(filters.values.shape(), signs);
  }
  return filters;
}

// Sums of integers are kept as floats, so they must be bound for a cast to float.
bool has_usable_integers(const Builder& builder, const Node& node) {
  const Node* reader = builder.wiring.sole_consumer(node.outputs[0]);
  const bool zeros_suit = (!node.has_input(3) || builder.is_constant(node.inputs[3])) &&
                          (!node.has_input(2) || element_count(shape_of(builder, node.inputs[2])) == 1);
  return zeros_suit && builder.graph.type_of(node.inputs[0]).element == DataType::u8 && reader != nullptr &&
         reader->op == "Cast" && builder.graph.type_of(reader->outputs[0]).element == DataType::f32;
}

// The input's zero point may change with each frame: the padding takes it, and the sums lose its share.
std::optional<Strided> pad_with_zero_point(Builder& builder, const Node& node, Filters& filters) {
  if (!on_integers(node) || !node.has_input(2)) return std::nullopt;
  Strided zero = row_major(builder, node.inputs[2], "a zero point is one byte");
  zero.layout = {};
  filters.padding_buffer = zero.buffer;
  return zero;
}

void subtract_zero_point(Builder& builder, Pending& pending, const Filters& filters, const Strided& zero) {
  View operand = view_in_form(builder, zero, pending.form);
  const auto values = filters.values.as<float>();
  std::vector<double> totals(filters.outputs);
  for (size_t i = 0; i < values.size(); ++i) totals[i / filters.output_stride % filters.outputs] += values[i];
  for (int c = 0; c < filters.outputs; ++c) operand.lanes[c].scale = -totals[c];
  combine(builder, pending, Stage::Kind::add, std::move(operand));
}

// Where other axes have channels too, the same filters serve each stretch of lanes.
std::optional<Pending> repeated_filters(Builder& builder, const View& view, int axis,
                                        const Filters& filters) {
  const Shape sizes = view.form.channel_shape();
  const int inputs = static_cast<int>(sizes[axis]);
  const int repeats = view.form.channels / inputs;
  if (repeats == 1 || repeats > 8 || view.form.layout.strides[axis] != 1 || filters.outputs != 1)
    return std::nullopt;
  Filters all = filters;
  all.outputs = all.groups = repeats;
  all.output_stride = 0;
  all.scales.resize(repeats, all.scales[0]);
  all.bias.resize(repeats, all.bias[0]);
  Form form{view.form.height, view.form.width, repeats, view.form.layout};
  form.layout.shape[axis] = 1;
  for (std::int64_t& stride : form.layout.strides) stride /= inputs;
  return dense_layer(builder, view, all, {}, form);
}

Pending pointwise_layer(Builder& builder, const std::string& input, int axis, const Filters& filters) {
  const auto view = existing_view(builder, input);
  if (view && !view->form.is_pixel_axis(axis) && filters.padding_buffer < 0) {
    if (auto pending = repeated_filters(builder, *view, axis, filters)) return std::move(*pending);
  }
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
  if (on_integers(node) ? !has_usable_integers(builder, node)
                        : node.has_input(2) && !builder.is_constant(node.inputs[2]))
    return false;
  const Window2d window = window_2d(builder, node);
  Filters filters = filters_of(builder, node, 0);
  filters.groups = static_cast<int>(node.integer("group", 1));
  if (node.op == "Conv" && node.has_input(2)) filters.bias = builder.constant(node.inputs[2])->floats();
  const auto zero = pad_with_zero_point(builder, node, filters);
  const bool on_bits = builder.bits.contains(node.inputs[0]);

  const bool depthwise = filters.groups == input[1] && filters.groups == output[1] && !on_bits;
  const bool pointwise = window.height * window.width == 1 && window.pads == Margins() &&
                         std::equal(input.begin() + 2, input.end(), output.begin() + 2);
  Pending pending;
  if (pointwise && !depthwise) {
    pending = pointwise_layer(builder, node.inputs[0], 1, filters);
  } else if (const auto image = image_view(builder, node.inputs[0])) {
    const Form form = Form::image(output[1], output[2], output[3]);
    pending = depthwise ? depthwise_layer(builder, *image, filters, window, form)
                        : dense_layer(builder, *image, filters, window, form);
    if (on_bits) correct_bit_padding(builder, pending, *image, filters, window);
  } else {
    return false;
  }
  if (zero) subtract_zero_point(builder, pending, filters, *zero);
  pending.layer->step->info.operation =
      fmt::format("{} {}x{}{}", depthwise ? "Depthwise" : "Conv", window.height, window.width,
                  window.stride_x > 1 ? fmt::format("/{}", window.stride_x) : "");
  return builder.yield(std::move(pending));
}

bool lower_matrix_product(Builder& builder, const Node& node) {
  const int rank = static_cast<int>(shape_of(builder, node.inputs[0]).size());
  const size_t other_rank = shape_of(builder, node.inputs[1]).size();
  const bool usable = on_integers(node) ? has_usable_integers(builder, node)
                                        : builder.graph.type_of(node.outputs[0]).element == DataType::f32;
  if (!usable || other_rank < 2) return false;
  if (!builder.is_constant(node.inputs[1]) || other_rank != 2) {
    return node.op == "MatMul" && rank >= 2 && lower_live_product(builder, node);
  }
  if (node.integer("transA", 0) != 0) return false;
  Filters filters = filters_of(builder, node, node.integer("transB", 0) != 0 ? 0 : 1);
  for (float& scale : filters.scales) scale *= node.real("alpha", 1);
  if (node.op == "Gemm" && node.has_input(2)) {
    const Tensor* bias = builder.constant(node.inputs[2]);
    if (bias == nullptr || (bias->rank() == 2 && bias->shape()[0] > 1)) return false;
    filters.bias = for_each_output(*bias, filters.outputs);
    for (float& value : filters.bias) value *= node.real("beta", 1);
  }
  const auto zero = pad_with_zero_point(builder, node, filters);
  Pending pending = pointwise_layer(builder, node.inputs[0], rank - 1, filters);
  if (zero) subtract_zero_point(builder, pending, filters, *zero);
  pending.layer->step->info.operation = node.op;
  return builder.yield(std::move(pending));
}

}  // namespace spotter::engine
