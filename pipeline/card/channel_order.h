#pragma once

#include <array>
#include <string_view>

namespace spotter::pipeline {

enum class ChannelOrder { rgb, bgr, gray };

inline constexpr std::array<std::string_view, 3> kChannelOrderNames{"RGB", "BGR", "GRAY"};

constexpr std::string_view to_string(ChannelOrder order) {
  return kChannelOrderNames[static_cast<int>(order)];
}
constexpr int channel_count(ChannelOrder order) { return order == ChannelOrder::gray ? 1 : 3; }

}  // namespace spotter::pipeline
