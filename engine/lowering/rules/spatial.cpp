// Pooling and resizing.
#include <algorithm>
#include <bit>

#include "engine/lowering/rules/rules.h"
#include "engine/ops/resize.h"
#include "engine/ops/window.h"

namespace spotter::engine {
namespace {

// For each output, the share of its window's taps that an average counts.
std::vector<float> counted_shares(const Window& window, int axis, bool with_padding) {
  const std::int64_t first = with_padding ? -window.pads_begin[axis] : 0;
  const std::int64_t end =
      window.input[axis] + (with_padding ? window.pads_end[axis] - window.overhang[axis] : 0);
  std::vector<float> shares;
  for (std::int64_t output = 0; output < window.output[axis]; ++output) {
    int counted = 0;
    for (std::int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
      const std::int64_t at =
          output * window.strides[axis] + tap * window.dilations[axis] - window.pads_begin[axis];
      counted += at >= first && at < end ? 1 : 0;
    }
    shares.push_back(static_cast<float>(std::max(counted, 1)) / window.kernel[axis]);
  }
  return shares;
}

// Windows at the edge have fewer taps to divide by.
void correct_edges(Builder& builder, const Node& node, Pending& average) {
  const Window window = window_of(node, shape_of(builder, node.inputs[0]));
  const bool with_padding = node.integer("count_include_pad", 0) != 0;
  const std::vector<float> across = counted_shares(window, 1, with_padding);
  std::vector<float> gains;
  for (const float y : counted_shares(window, 0, with_padding)) {
    for (const float x : across) gains.push_back(1 / (y * x));
  }
  if (std::ranges::count(gains, 1) == std::ssize(gains)) return;
  const Strided constant =
      builder.add_constant(Tensor::of({1, 1, window.output[0], window.output[1]}, gains));
  combine(builder, average, Stage::Kind::multiply, view_in_form(builder, constant, average.form));
}

Pending average_layer(Builder& builder, const View& input, const Window2d& window, const Form& form) {
  Pending average = window_sum_layer(builder, input, window, form);
  average.rescale(1.0F / (window.height * window.width), 0);
  average.layer->step->info.operation = builder.node().op;
  return average;
}

// Picking evenly spaced pixels, or each pixel a power of two times, needs no step.
bool pick_pixels(View& view, int axis, const Resampling& resampling) {
  const auto& sources = resampling.sources;
  const int count = static_cast<int>(sources.size());
  const auto follows = [&](const auto& source_of) {
    return std::ranges::equal(sources, first_integers(count), {}, {}, source_of);
  };
  const int size = axis == 0 ? view.form.height : view.form.width;
  if (count == size && follows(std::identity())) return true;
  const std::int64_t step = count > 1 ? sources[1] - sources[0] : 1;
  if (step > 0 && follows([&](std::int64_t i) { return sources[0] + i * step; })) {
    return slice_pixels(view, axis, sources[0], step, count);
  }
  const int shift = std::countr_zero(static_cast<unsigned>(std::ranges::count(sources, 0))) % 32;
  if (!follows([&](std::int64_t i) { return i >> shift; })) return false;
  for (Lane& lane : view.lanes) {
    if ((axis == 0 ? lane.source.step_y : lane.source.step_x) != 1) return false;
    (axis == 0 ? lane.source.shift_y : lane.source.shift_x) += shift;
  }
  (axis == 0 ? view.form.height : view.form.width) = count;
  return true;
}

std::optional<std::vector<Blend>> blends_of(const Resampling& resampling) {
  if (resampling.taps > 2) return std::nullopt;
  std::vector<Blend> blends;
  for (size_t i = 0; i < resampling.sources.size(); i += resampling.taps) {
    const size_t last = i + resampling.taps - 1;
    const float share = last > i ? resampling.weights[last] : 0;
    if (std::abs(resampling.weights[i] + share - 1) > 1e-5F) return std::nullopt;
    blends.push_back(
        {static_cast<int>(resampling.sources[i]), static_cast<int>(resampling.sources[last]), share});
  }
  return blends;
}

}  // namespace

std::optional<View> image_view(Builder& builder, const std::string& tensor) {
  const Shape& shape = shape_of(builder, tensor);
  if (shape.size() != 4 || shape[0] != 1 || !fits_lanes(builder, tensor)) return std::nullopt;
  const bool was_array = std::holds_alternative<Strided>(builder.value(tensor));
  View image = view_in_form(builder, tensor, Form::image(shape[1], shape[2], shape[3]));
  // Other readers can share the copy that this may have taken.
  if (was_array && !builder.wiring.is_output(tensor)) builder.set(tensor, image);
  return image;
}

bool lower_pool(Builder& builder, const Node& node) {
  const auto image = node.outputs.size() == 1 ? image_view(builder, node.inputs[0]) : std::nullopt;
  if (!image) return false;
  const Shape& shape = shape_of(builder, node.outputs[0]);
  const Form form = Form::image(shape[1], shape[2], shape[3]);
  const Window2d window = window_2d(builder, node);
  if (builder.bits.contains(node.inputs[0]))
    return builder.yield(maximum_of_bits(builder, *image, window, form));
  if (node.op == "MaxPool") return builder.yield(window_maximum(builder, *image, window, form));
  Pending average = average_layer(builder, *image, window, form);
  correct_edges(builder, node, average);
  return builder.yield(std::move(average));
}

bool lower_global_pool(Builder& builder, const Node& node) {
  const Shape& shape = shape_of(builder, node.inputs[0]);
  std::optional<View> view;
  if (node.op != "ReduceMean") {
    view = image_view(builder, node.inputs[0]);
  } else if (node.has_input(1) && builder.graph.type_of(node.inputs[0]).element == DataType::f32) {
    view = existing_view(builder, node.inputs[0]);
    Shape kept = shape;
    const Integers axes = resolve_axes(builder.constant(node.inputs[1])->integers(), shape.size());
    for (const std::int64_t axis : axes) kept[axis] = 1;
    if (axes.empty() || (view && view->form.channel_shape() != kept)) return false;
  }
  if (!view) return false;
  const Form form{1, 1, view->form.channels, Layout::row_major(shape_of(builder, node.outputs[0]))};
  const Window2d window{view->form.height, view->form.width};
  if (node.op == "GlobalMaxPool") return builder.yield(window_maximum(builder, *view, window, form));
  return builder.yield(average_layer(builder, in_axis_order(*view), window, form));
}

bool lower_resize(Builder& builder, const Node& node) {
  const Shape& from = shape_of(builder, node.inputs[0]);
  const Shape& to = shape_of(builder, node.outputs[0]);
  if (to.size() != 4 || to[0] != 1 || from[0] != 1 || !fits_lanes(builder, node.inputs[0])) return false;
  // Models from TensorFlow resize with the channels last.
  const int channel = from[1] == to[1] ? 1 : 3;
  const int top = channel == 1 ? 2 : 1;
  if (from[channel] != to[channel] || node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize")
    return false;
  const auto form_of = [&](const Shape& shape) {
    Form form = Form::image(shape[channel], shape[top], shape[top + 1]);
    if (channel == 3) form.layout = Layout::row_major(shape);
    return form;
  };
  const std::vector<Tensor> inputs = builder.inputs_of(node);
  const Resampling ys = resampling_of(node, pointers_to(node, inputs), top);
  const Resampling xs = resampling_of(node, pointers_to(node, inputs), top + 1);
  const auto y_blends = blends_of(ys);
  const auto x_blends = blends_of(xs);
  if (!y_blends || !x_blends) return false;
  const View image = view_in_form(builder, node.inputs[0], form_of(from));
  if (View picked = image;
      ys.taps * xs.taps == 1 && pick_pixels(picked, 0, ys) && pick_pixels(picked, 1, xs)) {
    return builder.yield(View{form_of(to), picked.lanes});
  }
  if (builder.graph.type_of(node.outputs[0]).element != DataType::f32) return false;
  Pending blended = blend_layer(builder, image, *y_blends, *x_blends, form_of(to));
  blended.layer->step->info.operation = "Resize";
  return builder.yield(std::move(blended));
}

}  // namespace spotter::engine
