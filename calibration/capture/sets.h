#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "pipeline/frame/frame.h"

namespace spotter::calibration {

enum class CaptureSet { calibration, accuracy };
inline constexpr std::array<std::string_view, 2> kCaptureSetNames{"calibration", "accuracy"};
inline constexpr double kAccuracyShare = 0.3;

// By blocks of time: of the clock, or of a file's own position, so that every loop divides it alike. Frames
// close to a border between the sets belong to neither.
std::optional<CaptureSet> set_of(const pipeline::FrameStamp& stamp, bool from_file);

}  // namespace spotter::calibration
