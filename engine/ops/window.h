#pragma once

#include <functional>

#include "engine/graph/graph.h"

namespace spotter::engine {

// How a kernel slides over a tensor, with one entry for each spatial axis. Along an axis, tap k of
// output o reads input o * stride + k * dilation - pads_begin.
struct Window {
  std::vector<std::int64_t> input;
  std::vector<std::int64_t> output;
  std::vector<std::int64_t> kernel;
  std::vector<std::int64_t> strides;
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> pads_begin;
  std::vector<std::int64_t> pads_end;  // includes `overhang`
  // What ceil_mode adds to pads_end. An average never counts it, even with count_include_pad.
  std::vector<std::int64_t> overhang;
};

// The window of a Conv, ConvInteger, MaxPool or AveragePool node, with auto_pad and ceil_mode resolved.
// `input` is the whole shape, [N, C, ...]; only a convolution has `weights`.
Window window_of(const Node& node, const Shape& input, const Shape& weights = {});

// For ConvTranspose: the window of the convolution that it reverses, whose `input` is the node's output.
Window transposed_window_of(const Node& node, const Shape& input, const Shape& weights);

// Where one tap of the kernel meets a row of one channel. Outputs follow each other `output_step` apart.
struct TapRun {
  std::int64_t input, input_step, output, output_step, length;
};

// Visits the kernel's taps in row-major order. Padding is in no run.
void for_each_tap(const Window& window,
                  const std::function<void(std::int64_t, std::span<const TapRun>)>& visit);

}  // namespace spotter::engine
