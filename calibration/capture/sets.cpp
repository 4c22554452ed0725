#include "calibration/capture/sets.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace spotter::calibration {
namespace {

// Shorter than a car takes to pass, so that a scene with few events has some in both sets.
constexpr double kBlockSeconds = 1.5;
constexpr double kBorderSeconds = 0.3;
// Accuracy blocks stand alone, and so lose more to the borders.
constexpr double kAccuracyBlocks = kAccuracyShare + 0.05;

// Steps of the golden ratio spread the accuracy blocks evenly, and no round interval keeps pace with them.
CaptureSet set_at(double seconds) {
  const double block = std::floor(std::max(seconds, 0.0) / kBlockSeconds);
  return std::fmod((block + 1) * std::numbers::phi, 1) < kAccuracyBlocks ? CaptureSet::accuracy
                                                                         : CaptureSet::calibration;
}

}  // namespace

std::optional<CaptureSet> set_of(const pipeline::FrameStamp& stamp, bool from_file) {
  const double seconds =
      from_file ? 1e-9 * stamp.pts_ns : std::chrono::duration<double>(stamp.time.time_since_epoch()).count();
  const CaptureSet set = set_at(seconds - kBorderSeconds);
  return set == set_at(seconds + kBorderSeconds) ? std::optional(set) : std::nullopt;
}

}  // namespace spotter::calibration
