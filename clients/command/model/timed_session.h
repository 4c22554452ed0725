#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "clients/command/model/model_file.h"
#include "engine/runtime/session.h"

namespace spotter::clients {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The value that the share `rank` of `values` does not exceed; 0.5 gives the median.
double quantile(std::vector<double> values, double rank);

// A warm session that gets another random input for each run.
class TimedSession {
 public:
  explicit TimedSession(const CompiledModel& compiled);

  // The seconds that it takes to copy the input in and run.
  double run(WorkerPool* pool, std::span<double> step_seconds = {});

 private:
  void load(const std::vector<engine::Tensor>& sample);

  engine::Session session_;
  bool takes_pixels_;
  std::vector<std::vector<engine::Tensor>> samples_;  // each has a tensor for each input
  size_t runs_ = 0;
};

}  // namespace spotter::clients
