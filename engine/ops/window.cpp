#include "engine/ops/window.h"

#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

// Keeps every product of a size and a step far from overflow.
constexpr std::int64_t kMaxWindowValue = 1 << 20;

enum class AutoPad { none, valid, same_upper, same_lower };

AutoPad auto_pad_of(const Node& node) {
  if (node.text("auto_pad", "").empty()) return AutoPad::none;
  return static_cast<AutoPad>(choice(node, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

Integers window_list(const Node& node, std::string_view name, const Integers& absent, std::int64_t least) {
  Integers values = node.integers(name);
  if (values.empty()) values = absent;
  if (values.size() != absent.size() || std::ranges::any_of(values, [&](std::int64_t value) {
        return value < least || value > kMaxWindowValue;
      })) {
    fail("{} is {} and must be {} values from {} to {}", name, to_string(values), absent.size(), least,
         kMaxWindowValue);
  }
  return values;
}

// Everything that the attributes state. The output's size is still open.
Window stated_window(const Node& node, const Shape& input, const Shape& weights) {
  if (input.size() < 3 || (!weights.empty() && weights.size() != input.size())) {
    fail("the input {} must have a batch, channels and the kernel's axes", to_string(input));
  }
  const size_t rank = input.size() - 2;
  const Integers kernel = weights.empty() ? Integers(rank) : Integers(weights.begin() + 2, weights.end());
  const Integers pads = window_list(node, "pads", Integers(2 * rank), 0);
  Window window{.input = {input.begin() + 2, input.end()},
                .output = Integers(rank),
                .kernel = window_list(node, "kernel_shape", kernel, 1),
                .strides = window_list(node, "strides", Integers(rank, 1), 1),
                .dilations = window_list(node, "dilations", Integers(rank, 1), 1),
                .pads_begin = {pads.begin(), pads.begin() + rank},
                .pads_end = {pads.begin() + rank, pads.end()},
                .overhang = Integers(rank)};
  if (!weights.empty() && window.kernel != kernel) {
    fail("kernel_shape is {} and the weights are {}", to_string(window.kernel), to_string(weights));
  }
  element_count(window.kernel);
  if (auto_pad_of(node) != AutoPad::none) window.pads_begin = window.pads_end = Integers(rank);
  return window;
}

std::int64_t reach(const Window& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return a > 0 ? (a + b - 1) / b : a / b; }

void share_padding(Window& window, size_t axis, std::int64_t total, AutoPad mode) {
  const std::int64_t half = total >> 1;
  window.pads_begin[axis] = mode == AutoPad::same_upper ? half : total - half;
  window.pads_end[axis] = total - window.pads_begin[axis];
}

}  // namespace

Window window_of(const Node& node, const Shape& input, const Shape& weights) {
  Window window = stated_window(node, input, weights);
  const AutoPad mode = auto_pad_of(node);
  for (size_t axis = 0; axis < window.input.size(); ++axis) {
    const std::int64_t size = window.input[axis];
    const std::int64_t stride = window.strides[axis];
    if (mode >= AutoPad::same_upper) {
      const std::int64_t covered = (divide_up(size, stride) - 1) * stride + reach(window, axis);
      share_padding(window, axis, std::max<std::int64_t>(covered - size, 0), mode);
    }
    const std::int64_t room = size + window.pads_begin[axis] + window.pads_end[axis] - reach(window, axis);
    std::int64_t steps = -divide_up(-room, stride);
    // With ceil_mode a last, partial window counts, unless it would start in the padding.
    if (node.integer("ceil_mode", 0) != 0 && room % stride != 0 &&
        (steps + 1) * stride < size + window.pads_begin[axis]) {
      window.overhang[axis] = ++steps * stride - room;
      window.pads_end[axis] += window.overhang[axis];
    }
    if (steps < 0 || size == 0) {
      fail("the kernel {} does not fit into the input {}; use a larger input size", to_string(window.kernel),
           to_string(input));
    }
    window.output[axis] = steps + 1;
  }
  return window;
}

Window transposed_window_of(const Node& node, const Shape& input, const Shape& weights) {
  Window window = stated_window(node, input, weights);
  window.output = window.input;
  const size_t rank = window.input.size();
  const AutoPad mode = auto_pad_of(node);
  const Integers extra = window_list(node, "output_padding", Integers(rank), 0);
  const Integers wanted = window_list(node, "output_shape", Integers(rank), 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t full =
        (window.output[axis] - 1) * window.strides[axis] + reach(window, axis) + extra[axis];
    std::int64_t size = full - window.pads_begin[axis] - window.pads_end[axis];
    if (wanted[axis] > 0 || mode >= AutoPad::same_upper) {
      size = wanted[axis] > 0 ? wanted[axis] : window.output[axis] * window.strides[axis];
      share_padding(window, axis, std::max<std::int64_t>(full - size, 0), mode);
    }
    window.input[axis] = size;
  }
  return window;
}

void for_each_tap(const Window& window,
                  const std::function<void(std::int64_t, std::span<const TapRun>)>& visit) {
  const Strides taps = dense_strides(window.kernel);
  const Strides input_strides = dense_strides(window.input);
  const Strides output_strides = dense_strides(window.output);
  std::vector<TapRun> runs;
  for (std::int64_t tap = 0, count = element_count(window.kernel); tap < count; ++tap) {
    // The outputs for which this tap lies inside the input form a box.
    Shape box = window.output;
    Strides steps = input_strides;
    std::int64_t input = 0;
    std::int64_t output = 0;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      const std::int64_t stride = window.strides[axis];
      const std::int64_t shift =
          tap / taps[axis] % window.kernel[axis] * window.dilations[axis] - window.pads_begin[axis];
      const std::int64_t first = std::clamp<std::int64_t>(divide_up(-shift, stride), 0, box[axis]);
      box[axis] = std::clamp(divide_up(window.input[axis] - shift, stride), first, box[axis]) - first;
      if (box[axis] == 0) break;
      input += (first * stride + shift) * input_strides[axis];
      output += first * output_strides[axis];
      steps[axis] *= stride;
    }
    runs.clear();
    for_each_row(box, {steps, output_strides}, [&](const Row& row) {
      runs.push_back({input + row.start[0], row.step[0], output + row.start[1], row.step[1], row.length});
    });
    visit(tap, runs);
  }
}

}  // namespace spotter::engine
