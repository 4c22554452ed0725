#include "pipeline/input/colour_mix.h"

namespace spotter::pipeline {
namespace {

using Matrix3 = std::array<std::array<double, 3>, 3>;

// Rows for red, green and blue, from luma in 0..1 and chroma in -0.5..0.5.
Matrix3 to_rgb_matrix(const FrameFormat& format) {
  if (format.colour == ColourModel::grey) return {{{1}, {1}, {1}}};
  if (format.colour == ColourModel::rgb) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const auto [red, blue] = format.matrix;
  const double green = 1 - red - blue;
  return {{{1, 0, 2 * (1 - red)},
           {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
           {1, 2 * (1 - blue), 0}}};
}

// Grey has BT.601's weights whatever the source, as in OpenCV and Pillow.
Matrix3 from_rgb_matrix(ChannelOrder order) {
  if (order == ChannelOrder::rgb) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  if (order == ChannelOrder::bgr) return {{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}};
  return {{{kBt601.red, 1 - kBt601.red - kBt601.blue, kBt601.blue}}};
}

// A sample means (value - zero) / span.
struct SampleScale {
  double zero;
  double span;
};

SampleScale sample_scale(const FrameFormat& format, int component) {
  const double level = 1 << (format.bits - 8);
  const bool chroma = format.colour == ColourModel::yuv && component > 0;
  if (format.full_range) return {chroma ? 128 * level : 0, 256 * level - 1};
  return chroma ? SampleScale{128 * level, 224 * level} : SampleScale{16 * level, 219 * level};
}

}  // namespace

ColourMix colour_mix(const FrameFormat& format, ChannelOrder order) {
  const Matrix3 rgb = to_rgb_matrix(format);
  const Matrix3 wanted = from_rgb_matrix(order);
  ColourMix mix{format.components(), channel_count(order)};
  for (int output = 0; output < mix.outputs; ++output) {
    for (int input = 0; input < mix.inputs; ++input) {
      double share = 0;
      for (int primary = 0; primary < 3; ++primary) share += wanted[output][primary] * rgb[primary][input];
      const auto [zero, span] = sample_scale(format, input);
      mix.weight[output][input] = static_cast<float>(255 * share / span);
      mix.offset[output] -= static_cast<float>(255 * share * zero / span);
    }
  }
  return mix;
}

}  // namespace spotter::pipeline
