#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>

#include "pipeline/reuse/report.h"
#include "pipeline/source/source.h"

namespace spotter::daemon {

enum class StreamState { waiting, connecting, running, down, ended, failed };
inline constexpr std::array<std::string_view, 6> kStreamStateNames{"waiting", "connecting", "running",
                                                                   "down",    "ended",      "failed"};

inline std::string to_string(StreamState state) {
  return std::string(kStreamStateNames[static_cast<int>(state)]);
}

// Durations in seconds. The last count is of those above every bound.
struct Histogram {
  static constexpr std::array kBounds{0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0};

  void add(double seconds) {
    ++counts[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()];
    sum += seconds;
  }

  std::int64_t count() const { return std::reduce(counts.begin(), counts.end()); }

  std::array<std::int64_t, kBounds.size() + 1> counts{};
  double sum = 0;
};

// A frame's way from the decoder to its message: waiting for a worker, becoming the model's input, the model,
// and becoming labels. A frame that reuses work runs the model as a part of the last. `total` also holds the
// wait for earlier frames.
enum Stage { kWait, kPrepare, kInfer, kConclude, kTotal };
inline constexpr std::array<const char*, 5> kStageNames{"wait", "prepare", "infer", "conclude", "total"};

struct StreamStatus {
  StreamState state = StreamState::waiting;
  std::string reason;  // why it is down or has failed
  bool live = false;
  pipeline::Size size;
  pipeline::SourceCounts source;
  std::int64_t messages = 0;
  std::int64_t errors = 0;  // frames on which the model, a script or an observer failed
  std::array<Histogram, kStageNames.size()> stages;
  std::optional<pipeline::ReuseReport> reuse;
  std::string audit = "unaudited";
  std::string audit_reason;
};

}  // namespace spotter::daemon
