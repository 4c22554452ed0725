#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "pipeline/card/channel_order.h"

namespace spotter::pipeline {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

// Interleaved 8-bit pixels in somebody else's memory. The channel order is part of the type, and no
// order converts to another: BGR cannot be handed to what expects RGB.
template <ChannelOrder kOrder, typename Byte = const std::uint8_t>
struct PictureView {
  static constexpr ChannelOrder kChannelOrder = kOrder;
  static constexpr int kChannels = channel_count(kOrder);

  Byte* data = nullptr;
  Size size;
  std::ptrdiff_t row_stride = 0;

  std::span<Byte> row(int y) const {
    return {data + y * row_stride, static_cast<size_t>(size.width) * kChannels};
  }
};

// A picture to be written.
template <ChannelOrder kOrder>
using Canvas = PictureView<kOrder, std::uint8_t>;

// Owns its pixels, which have no padding between rows.
template <ChannelOrder kOrder>
class Picture {
 public:
  static constexpr ChannelOrder kChannelOrder = kOrder;

  Picture() = default;
  explicit Picture(Size size) : size_(size), bytes_(row_bytes() * size.height) {}

  Size size() const { return size_; }
  std::span<std::uint8_t> bytes() { return bytes_; }
  std::span<const std::uint8_t> bytes() const { return bytes_; }
  PictureView<kOrder> view() const { return {bytes_.data(), size_, row_bytes()}; }
  Canvas<kOrder> canvas() { return {bytes_.data(), size_, row_bytes()}; }

  bool operator==(const Picture&) const = default;

 private:
  std::ptrdiff_t row_bytes() const { return std::ptrdiff_t{size_.width} * channel_count(kOrder); }

  Size size_;
  std::vector<std::uint8_t> bytes_;
};

using RgbPicture = Picture<ChannelOrder::rgb>;
using BgrPicture = Picture<ChannelOrder::bgr>;
using GrayPicture = Picture<ChannelOrder::gray>;

// For an order that only a model's card knows.
using AnyPicture = std::variant<RgbPicture, BgrPicture, GrayPicture>;
using AnyCanvas =
    std::variant<Canvas<ChannelOrder::rgb>, Canvas<ChannelOrder::bgr>, Canvas<ChannelOrder::gray>>;

inline AnyPicture make_picture(ChannelOrder order, Size size) {
  if (order == ChannelOrder::rgb) return RgbPicture(size);
  if (order == ChannelOrder::bgr) return BgrPicture(size);
  return GrayPicture(size);
}

inline ChannelOrder channel_order(const AnyPicture& picture) {
  return std::visit([](const auto& typed) { return typed.kChannelOrder; }, picture);
}

}  // namespace spotter::pipeline
