#pragma once

#include <algorithm>
#include <cmath>

#include "pipeline/frame/frame.h"
#include "pipeline/input/transform.h"

// The resampler's plain twin: one pixel at a time, in doubles, straight from the definitions.
namespace spotter::pipeline::plain {

inline double sample_at(const Frame& frame, int component, int x, int y) {
  const FrameFormat& format = frame.format;
  if (format.orientation.transpose) std::swap(x, y);
  if (format.orientation.flip_x) x = format.stored.width - 1 - x;
  if (format.orientation.flip_y) y = format.stored.height - 1 - y;
  const ComponentLayout& layout = format.layout[component];
  const std::uint8_t* at = frame.components[component].data +
                           (y >> layout.shrink_y) * frame.components[component].row_stride +
                           (x >> layout.shrink_x) * layout.step;
  return format.bits == 8 ? at[0] : (at[0] + 256 * at[1]) >> format.shift;
}

// Pixels and their weights along one axis.
inline std::vector<std::pair<int, double>> weights(int output, int outputs, int length, Filter filter) {
  const double scale = static_cast<double>(length) / outputs;
  if (filter == Filter::bilinear) {
    const double centre = (output + 0.5) * scale - 0.5;
    const int left = static_cast<int>(std::floor(centre));
    return {{std::max(left, 0), left + 1 - centre}, {std::min(left + 1, length - 1), centre - left}};
  }
  std::vector<std::pair<int, double>> covered;
  for (int pixel = 0; pixel < length; ++pixel) {
    const double overlap =
        std::min(pixel + 1.0, (output + 1) * scale) - std::max<double>(pixel, output * scale);
    if (overlap > 0) covered.emplace_back(pixel, overlap / scale);
  }
  return covered;
}

// Red, green and blue in 0..255, not clamped.
inline std::array<double, 3> colour_of(const FrameFormat& format, std::array<double, 3> samples) {
  const double level = std::pow(2, format.bits - 8);
  const double top = std::pow(2, format.bits) - 1;
  const auto light = [&](double v) { return 255 * (format.full_range ? v / top : (v / level - 16) / 219); };
  const auto tint = [&](double v) {
    return 255 * (v - 128 * level) / (format.full_range ? top : 224 * level);
  };
  const double first = light(samples[0]);
  if (format.colour == ColourModel::grey) return {first, first, first};
  if (format.colour == ColourModel::rgb) return {first, light(samples[1]), light(samples[2])};
  const auto [kr, kb] = format.matrix;
  const double red = first + 2 * (1 - kr) * tint(samples[2]);
  const double blue = first + 2 * (1 - kb) * tint(samples[1]);
  return {red, (first - kr * red - kb * blue) / (1 - kr - kb), blue};
}

// The channels of the target's pixel (x, y), not rounded.
inline std::vector<double> pixel(const Frame& frame, const Transform& transform, ChannelOrder order, int x,
                                 int y) {
  const Rect& source = transform.source;
  std::array<double, 3> samples{};
  const auto columns = weights(x, transform.target.width, source.width, transform.filter);
  for (const auto& [row, down] : weights(y, transform.target.height, source.height, transform.filter)) {
    for (const auto& [column, across] : columns) {
      for (int c = 0; c < frame.format.components(); ++c) {
        samples[c] += down * across * sample_at(frame, c, source.x + column, source.y + row);
      }
    }
  }
  const auto [red, green, blue] = colour_of(frame.format, samples);
  std::vector<double> channels{red, green, blue};
  if (order == ChannelOrder::bgr) channels = {blue, green, red};
  if (order == ChannelOrder::gray) channels = {0.299 * red + 0.587 * green + 0.114 * blue};
  for (double& channel : channels) channel = std::clamp(channel, 0.0, 255.0);
  return channels;
}

}  // namespace spotter::pipeline::plain
