#pragma once

#include <optional>

#include "pipeline/frame/frame.h"

namespace spotter::pipeline {

// Times are sums of rounded timestamps, so three frames at 10 a second may fall just short of 0.3 s.
inline bool has_lasted(double elapsed_s, double wanted_s) { return elapsed_s >= wanted_s - 1e-3; }

// Seconds of video, by the frames' own timestamps, so that a file gives the same events at any speed. Across
// a loop or an outage it goes on by one frame.
class StreamClock {
 public:
  double advance(const FrameStamp& stamp) {
    if (last_) {
      if (stamp.epoch == last_->epoch && stamp.pts_ns > last_->pts_ns)
        step_ns_ = stamp.pts_ns - last_->pts_ns;
      now_ns_ += step_ns_;
    }
    last_ = stamp;
    return static_cast<double>(now_ns_) / 1e9;
  }

 private:
  std::optional<FrameStamp> last_;
  std::int64_t step_ns_ = 40'000'000;
  std::int64_t now_ns_ = 0;
};

}  // namespace spotter::pipeline
