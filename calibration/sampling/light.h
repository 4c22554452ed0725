#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace spotter::calibration {

// A brightness is the mean level of a model's input, without its bars, from 0 to 255.
inline constexpr std::array<std::string_view, 4> kBandNames{"dark", "dim", "medium", "bright"};

inline int band_of(double brightness) {
  constexpr std::array kBorders{32, 80, 160};
  return std::ranges::upper_bound(kBorders, brightness) - kBorders.begin();
}

}  // namespace spotter::calibration
