#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "pipeline/frame/picture.h"

namespace spotter::pipeline {

// How to make a stored picture upright: first flip it, then swap its axes.
struct Orientation {
  bool flip_x = false;
  bool flip_y = false;
  bool transpose = false;

  bool operator==(const Orientation&) const = default;
};

// `tag` is EXIF's number, 1 to 8. Any other means upright.
constexpr Orientation exif_orientation(int tag) {
  return {.flip_x = tag == 2 || tag == 3 || tag == 7 || tag == 8,
          .flip_y = tag == 3 || tag == 4 || tag == 6 || tag == 7,
          .transpose = tag >= 5 && tag <= 8};
}

// What a frame's components are, in their order. The order in memory does not matter.
enum class ColourModel { grey, rgb, yuv };

// The weights of red and blue in luma.
struct YuvMatrix {
  double red = 0;
  double blue = 0;

  bool operator==(const YuvMatrix&) const = default;
};
inline constexpr YuvMatrix kBt601{0.299, 0.114};
inline constexpr YuvMatrix kBt709{0.2126, 0.0722};

// Where the samples of one component lie. The one for the pixel (x, y) starts at
// data + (y >> shrink_y) * row_stride + (x >> shrink_x) * step.
struct ComponentLayout {
  int step = 1;
  int shrink_x = 0;
  int shrink_y = 0;

  bool operator==(const ComponentLayout&) const = default;
};

struct Component {
  const std::uint8_t* data = nullptr;
  std::ptrdiff_t row_stride = 0;
};

struct FrameFormat {
  Size stored;
  Orientation orientation;
  ColourModel colour = ColourModel::rgb;
  YuvMatrix matrix = kBt601;
  bool full_range = true;
  int bits = 8;   // a sample of more than 8 bits lies in a little-endian 16-bit word,
  int shift = 0;  // this far above its lowest bit
  std::array<ComponentLayout, 3> layout;

  int components() const { return colour == ColourModel::grey ? 1 : 3; }
  int sample_bytes() const { return bits > 8 ? 2 : 1; }
  // In samples.
  Size component_size(int c) const {
    return {((stored.width - 1) >> layout[c].shrink_x) + 1, ((stored.height - 1) >> layout[c].shrink_y) + 1};
  }
  Size upright() const { return orientation.transpose ? Size{stored.height, stored.width} : stored; }
  bool operator==(const FrameFormat&) const = default;
};

// A frame's place in its stream.
struct FrameStamp {
  std::int64_t index = 0;   // counts decoded frames, dropped ones included, across loops and reconnections
  std::int64_t pts_ns = 0;  // the position in the file, or the time since the camera connected
  std::int64_t epoch = 0;   // grows where the stream is cut: at each loop and each reconnection
  std::chrono::system_clock::time_point time;  // when it left the decoder
};

// A decoded picture, as the decoder left it. Copies share the pixels. A hardware decoder or a camera has
// few buffers, so let go of a frame soon.
struct Frame {
  FrameFormat format;
  std::array<Component, 3> components;
  std::shared_ptr<const void> owner;  // keeps the pixels alive
  FrameStamp stamp;
};

// A picture as an upright frame. Without an owner, the caller keeps the pixels alive.
template <ChannelOrder kOrder>
Frame frame_of(PictureView<kOrder> picture, std::shared_ptr<const void> owner = nullptr) {
  Frame frame{.owner = std::move(owner)};
  frame.format.stored = picture.size;
  frame.format.colour = kOrder == ChannelOrder::gray ? ColourModel::grey : ColourModel::rgb;
  for (int c = 0; c < frame.format.components(); ++c) {
    frame.format.layout[c].step = frame.format.components();
    frame.components[c] = {picture.data + (kOrder == ChannelOrder::bgr ? 2 - c : c), picture.row_stride};
  }
  return frame;
}

}  // namespace spotter::pipeline
