#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <tuple>

#include "engine/lowering/layers.h"
#include "engine/lowering/views.h"

namespace spotter::engine {
namespace {

// Columns that cover a view's lanes where they lie. The result mirrors them.
struct Cover {
  Arrangement arrangement;
  std::vector<Lane> starts;  // of each column
};

Cover cover_of(const Builder& builder, const View& view, bool neighbours_may_share) {
  const int size = static_cast<int>(size_of(builder.buffer(view.lanes[0]).element));
  // Lanes of one plane can share a column. A lane that is listed twice is in a second plane then.
  std::map<std::tuple<Source, int, int, int>, int> planes;
  std::map<std::tuple<Source, int, int, int>, int> repeats;
  std::vector<std::tuple<int, int, int>> order;
  for (int c = 0; c < view.form.channels; ++c) {
    const Lane& lane = view.lanes[c];
    const int repeat = repeats[{lane.source, lane.y, lane.x, lane.byte}]++;
    order.emplace_back(planes.try_emplace({lane.source, lane.y, lane.x, repeat}, planes.size()).first->second,
                       lane.byte, c);
  }
  std::ranges::sort(order);

  Cover cover{{.lanes = std::vector<int>(order.size())}};
  Lane start = view.lanes[0];
  const int pixel_lanes = static_cast<int>(builder.buffer(start).pixel_bytes / size);
  if (neighbours_may_share && planes.size() == 1 && pixel_lanes < kLanes && start.source.step_x == 1 &&
      start.source.shift_x == 0 && view.form.width > 1) {
    cover.arrangement.pixel_lanes = pixel_lanes;
    cover.arrangement.cell_pixels = kLanes / std::gcd(kLanes, pixel_lanes);
    for (const auto& [plane, byte, c] : order) cover.arrangement.lanes[c] = byte / size;
    for (start.byte = 0; std::ssize(cover.starts) < cover.arrangement.columns();
         start.byte += kLanes * size) {
      cover.starts.push_back(start);
    }
    return cover;
  }
  int current = -1;
  for (const auto& [plane, byte, c] : order) {
    if (plane != current || byte >= cover.starts.back().byte + kLanes * size)
      cover.starts.push_back(view.lanes[c]);
    current = plane;
    cover.arrangement.lanes[c] =
        (std::ssize(cover.starts) - 1) * kLanes + (byte - cover.starts.back().byte) / size;
  }
  cover.arrangement.pixel_lanes = std::ssize(cover.starts) * kLanes;
  return cover;
}

std::shared_ptr<Layer> channelwise_layer(Builder& builder, View& input, const Window2d& window,
                                         const Form& form, Fill fill, std::unique_ptr<ChannelwiseSums> sums,
                                         const std::string& kernel) {
  std::vector<Padding> paddings;
  input = pad(builder, of_one_type(builder, std::move(input)), window, fill, paddings);
  const Cover cover = cover_of(builder, input, window.stride_x == 1 && form.width > 1 && kernel != "blend");
  auto layer = new_layer(builder, input, form, cover.arrangement, kernel);
  sums->isa = builder.options.isa;
  sums->window = window;
  for (const Lane& start : cover.starts) {
    const auto [reader, place] = read_window(builder, *layer, start, window);
    sums->columns.push_back(
        {reader, place, window.dilation_y * start.source.step_y, window.dilation_x * start.source.step_x});
  }
  layer->step->operations = std::ssize(cover.starts) * window.height * window.width;
  layer->step->paddings = std::move(paddings);
  layer->step->sums = std::move(sums);
  return layer;
}

// For a sum of `taps` stored values.
Term undo_coding(const View& input, int taps) {
  Term term;
  for (const Lane& lane : input.lanes) {
    term.scale.push_back(lane.scale);
    term.offset.push_back(lane.offset * taps);
  }
  return term;
}

View with_stored_zeros(Builder& builder, View input, const Window2d& window) {
  const bool ready = window.pads == Margins() || std::ranges::all_of(input.lanes, [&](const Lane& lane) {
                       return stored_zero(builder, lane).has_value();
                     });
  return ready
             ? input
             : to_floats(builder, std::move(input), "the padding's zero is not among the 8-bit values", true);
}

DepthwiseProduct depthwise_product(Isa isa, bool bytes, const Filters& filters) {
  if (!bytes) return DepthwiseProduct::floats;
  const bool narrow = filters.integers && std::ranges::all_of(filters.values.as<float>(),
                                                              [](float w) { return w >= -128 && w <= 127; });
  return narrow && isa >= Isa::avx512_vnni ? DepthwiseProduct::bytes : DepthwiseProduct::bytes_as_floats;
}

// The bytes of each column's weights.
size_t pack_depthwise(const Filters& filters, const Window2d& window, const Arrangement& arrangement,
                      bool as_bytes, std::vector<std::byte>& packed) {
  const int rows = as_bytes ? 4 : 1;
  const size_t column_bytes = (window.height + rows - 1) / rows * window.width * 64;
  packed.resize(arrangement.columns() * column_bytes);
  for (int i = 0; i < arrangement.cell_pixels * filters.outputs; ++i) {
    const int c = i % filters.outputs;
    const int lane = i / filters.outputs * arrangement.pixel_lanes + arrangement.lanes[c];
    for (int tap = 0; tap < window.height * window.width; ++tap) {
      const int y = tap / window.width;
      const float weight = filters.of_output(c)[tap];
      std::byte* to = &packed[lane / kLanes * column_bytes +
                              (y / rows * window.width + tap % window.width) * 64 + lane % kLanes * 4];
      if (as_bytes) {
        to[y % rows] = static_cast<std::byte>(static_cast<int>(weight));
      } else {
        std::memcpy(to, &weight, sizeof weight);
      }
    }
  }
  return column_bytes;
}

View maximum_or_copy(Builder& builder, View input, const Window2d& window, const Form& form,
                     const StepInfo& info) {
  auto layer = channelwise_layer(builder, input, window, form, Fill::lowest,
                                 std::make_unique<WindowMaximum>(), info.kernel);
  layer->step->info.operation = info.operation;
  layer->step->info.conversion_reason = info.conversion_reason;
  assert(builder.buffer(input.lanes[0]).element != DataType::bf16);
  View result = add_sink(builder, *layer, form, builder.buffer(input.lanes[0]).element, {});
  for (int c = 0; c < form.channels; ++c)
    result.lanes[c].rescale(input.lanes[c].scale, input.lanes[c].offset);
  return result;
}

}  // namespace

Pending depthwise_layer(Builder& builder, View input, const Filters& filters, const Window2d& window,
                        const Form& form) {
  input = with_stored_zeros(builder, std::move(input), window);
  auto owned = std::make_unique<DepthwiseSums>();
  DepthwiseSums& sums = *owned;
  auto layer = channelwise_layer(builder, input, window, form, Fill::zero, std::move(owned), "depthwise");
  pad_from(*layer->step, filters.padding_buffer);
  sums.product = depthwise_product(builder.options.isa, layer->integer_sums, filters);
  layer->integer_sums = sums.product == DepthwiseProduct::bytes;
  std::vector<std::byte> packed;
  sums.column_bytes = pack_depthwise(filters, window, layer->arrangement, layer->integer_sums, packed);
  sums.weights = builder.weights.add(packed);

  const int taps = window.height * window.width;
  StepInfo& info = layer->step->info;
  if (!filters.integers) info.precision = "fp32";
  layer->largest_sum *= filters.integers ? 255.0F * taps : INFINITY;
  info.weight_bytes = std::ssize(packed);
  info.multiplications = element_count(form.layout.shape) * taps;
  Term term;
  for (int c = 0; c < filters.outputs; ++c) {
    const double total = std::accumulate(filters.of_output(c), filters.of_output(c) + taps, 0.0);
    term.scale.push_back(filters.scales[c] * input.lanes[c].scale);
    term.offset.push_back(filters.bias[c] + total * filters.scales[c] * input.lanes[c].offset);
  }
  return {form, layer, {term}};
}

Pending window_sum_layer(Builder& builder, View input, const Window2d& window, const Form& form) {
  input = with_stored_zeros(builder, std::move(input), window);
  const int taps = window.height * window.width;
  // More bytes than this could overflow their 32-bit sum.
  if (taps >= 1 << 23)
    input = to_floats(builder, std::move(input), "the window is too large for integer sums");
  auto layer = channelwise_layer(builder, input, window, form, Fill::zero, std::make_unique<WindowSums>(),
                                 taps == 1 ? "elementwise" : "window_sum");
  layer->largest_sum *= taps;
  return {form, layer, {undo_coding(input, taps)}};
}

Pending identity_layer(Builder& builder, const View& input) {
  return window_sum_layer(builder, input, {}, input.form);
}

Pending blend_layer(Builder& builder, View input, std::vector<Blend> ys, std::vector<Blend> xs,
                    const Form& form) {
  auto sums = std::make_unique<BlendSums>();
  sums->ys = std::move(ys);
  sums->xs = std::move(xs);
  const Window2d whole{input.form.height, input.form.width, 0, 0};
  auto layer = channelwise_layer(builder, input, whole, form, Fill::zero, std::move(sums), "blend");
  layer->integer_sums = false;
  layer->step->operations = 10 * layer->arrangement.columns();
  return {form, layer, {undo_coding(input, 1)}};
}

View window_maximum(Builder& builder, View input, const Window2d& window, const Form& form) {
  if (std::ranges::any_of(input.lanes, [](const Lane& lane) { return lane.scale < 0; })) {
    input = to_floats(builder, std::move(input), "a negative scale reverses the order of the values", true);
  }
  // A large window goes along the rows first.
  if (window.height > 3 && window.width > 3 && form.height > 1) {
    const Window2d across{1,
                          window.width,
                          1,
                          window.stride_x,
                          1,
                          window.dilation_x,
                          {0, window.pads.left, 0, window.pads.right}};
    const Window2d down{window.height,
                        1,
                        window.stride_y,
                        1,
                        window.dilation_y,
                        1,
                        {window.pads.top, 0, window.pads.bottom, 0}};
    const Form between = Form::image(form.channels, input.form.height, form.width);
    return window_maximum(builder, window_maximum(builder, std::move(input), across, between), down, form);
  }
  return maximum_or_copy(
      builder, std::move(input), window, form,
      {.operation = fmt::format("MaxPool {}x{}", window.height, window.width), .kernel = "window_max"});
}

View copy_of(Builder& builder, View input, const std::string& reason) {
  const Form form = input.form;
  const bool upsamples = std::ranges::all_of(
      input.lanes, [](const Lane& lane) { return lane.source.shift_y + lane.source.shift_x > 0; });
  return maximum_or_copy(builder, std::move(input), {}, form,
                         {.operation = upsamples ? "Resize" : "Copy",
                          .kernel = "copy",
                          .conversion_reason = upsamples ? "" : reason});
}

}  // namespace spotter::engine
