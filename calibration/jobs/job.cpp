#include "calibration/jobs/job.h"

#include <algorithm>

namespace spotter::calibration {

void Job::begin(std::string stage, size_t total) {
  throw_if_cancelled();
  const std::lock_guard lock(mutex_);
  progress_ = {.stage = std::move(stage), .total = total};
  began_ = Clock::now();
  report(began_);
}

void Job::advance(size_t steps) {
  throw_if_cancelled();
  const std::lock_guard lock(mutex_);
  if (progress_.done == progress_.total || steps == 0) return;
  progress_.done = std::min(progress_.done + steps, progress_.total);
  const auto now = Clock::now();
  if (progress_.done < progress_.total && now - reported_ < std::chrono::milliseconds(100)) return;
  const double seconds_per_step = std::chrono::duration<double>(now - began_).count() / progress_.done;
  progress_.seconds_left = seconds_per_step * (progress_.total - progress_.done);
  report(now);
}

void Job::throw_if_cancelled() const {
  if (cancelled_) throw Cancelled();
}

void Job::report(Clock::time_point now) {
  reported_ = now;
  if (listener_) listener_(progress_);
}

}  // namespace spotter::calibration
