#pragma once

#include <string>

#include "daemon/streams/scheduler.h"

namespace spotter::daemon {

// What systemd is told. Without systemd it tells nobody, and still judges the health.
class Supervision {
 public:
  explicit Supervision(Scheduler& scheduler);

  void ready(const std::string& status);
  void reloading();
  void stopping();

  // Whether the workers make progress, or have nothing to do.
  bool healthy() const;
  // Call it often. It feeds the watchdog while all is healthy.
  void tick();

 private:
  Scheduler& scheduler_;
  double watchdog_s_ = 0;  // 0 if there is none
  Clock::time_point fed_;
  bool starving_ = false;
};

}  // namespace spotter::daemon
