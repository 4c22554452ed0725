#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/worker_pool.h"

namespace spotter::calibration {

// Not an Error, so that code which sets bad input aside lets it pass.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted") {}
};

struct Progress {
  std::string stage;
  size_t done = 0;
  size_t total = 0;
  std::optional<double> seconds_left;  // of this stage, once there is a pace to go by
};

// A long piece of work: the cores that it runs on, how far it is, and whether it should stop.
class Job {
 public:
  // Hears the start and the end of each stage, and up to ten reports a second between, one at a time.
  using Listener = std::function<void(const Progress&)>;

  explicit Job(WorkerPool& pool, Listener listener = {}) : pool_(pool), listener_(std::move(listener)) {}

  WorkerPool& pool() const { return pool_; }

  // Both throw Cancelled after cancel(), and any thread may call them.
  void begin(std::string stage, size_t total);
  void advance(size_t steps = 1);

  // Safe in a signal handler.
  void cancel() { cancelled_ = true; }
  void throw_if_cancelled() const;

 private:
  using Clock = std::chrono::steady_clock;
  void report(Clock::time_point now);

  WorkerPool& pool_;
  Listener listener_;
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;  // guards the rest
  Progress progress_;
  Clock::time_point began_;
  Clock::time_point reported_;
};

}  // namespace spotter::calibration
