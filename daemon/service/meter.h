#pragma once

#include <deque>
#include <map>
#include <string>

#include "daemon/service/roster.h"

namespace spotter::daemon {

// Of one stream over the last seconds.
struct Rates {
  double fps = 0;
  double dropped_fps = 0;
  double busy_workers = 0;
  std::array<double, kStageNames.size()> stage_s{};  // the mean for a frame

  // A camera's frames come in bursts now and then, so a few drops say nothing about the load.
  bool overloaded() const { return dropped_fps > 0.05 * (fps + dropped_fps); }
};

struct Load {
  double fps = 0;
  double wanted_fps = 0;
  double fit_fps = 0;  // measured when overloaded, and otherwise scaled up from the share in use
  double busy_cores = 0;
  bool overloaded = false;
};

// Turns the streams' counters into rates.
class Meter {
 public:
  // Call it often; it takes a sample each second.
  void sample(const Streams& streams);

  Rates rates(const std::string& stream) const;
  Load load(int workers) const;

 private:
  struct Counts {
    std::int64_t frames = 0;
    std::int64_t dropped = 0;
    std::array<double, kStageNames.size()> stage_s{};
  };
  struct Sample {
    Clock::time_point time;
    double cpu_s = 0;
    std::map<std::string, Counts> streams;
  };

  std::deque<Sample> samples_;
};

}  // namespace spotter::daemon
