#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace spotter::pipeline {

// Picks at most `max_fps` frames a second by their timestamps, so that a file gives the same ones each time.
class RateLimit {
 public:
  explicit RateLimit(double max_fps)
      : period_ns_(max_fps > 0 ? static_cast<std::int64_t>(1e9 / max_fps) : 0) {}

  bool admits(std::int64_t pts_ns) {
    if (period_ns_ == 0) return true;
    // A frame may be a little early, so that a camera's jitter costs nothing; the average still holds.
    const std::int64_t slack = period_ns_ / 4;
    if (!due_ns_ || pts_ns < *due_ns_ - 2 * period_ns_) due_ns_ = pts_ns;
    if (pts_ns < *due_ns_ - slack) return false;
    due_ns_ = std::max(*due_ns_, pts_ns - 2 * slack) + period_ns_;
    return true;
  }

  std::int64_t period_ns() const { return period_ns_; }
  // From a frame that was just offered, until the next one is due.
  std::int64_t wait_ns(std::int64_t pts_ns) const { return due_ns_.value_or(pts_ns) - pts_ns; }

 private:
  std::int64_t period_ns_;
  std::optional<std::int64_t> due_ns_;
};

}  // namespace spotter::pipeline
