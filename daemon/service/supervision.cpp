#include "daemon/service/supervision.h"

#include <systemd/sd-daemon.h>

#include "daemon/log/log.h"

namespace spotter::daemon {
namespace {

constexpr double kLongestStallS = 30;

}  // namespace

Supervision::Supervision(Scheduler& scheduler) : scheduler_(scheduler) {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) > 0) watchdog_s_ = microseconds / 1e6;
}

void Supervision::ready(const std::string& status) { sd_notifyf(0, "READY=1\nSTATUS=%s", status.c_str()); }

// systemd tells by the time which of its reload requests is meant.
void Supervision::reloading() {
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now().time_since_epoch());
  sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lld", static_cast<long long>(now.count()));
}

void Supervision::stopping() { sd_notify(0, "STOPPING=1"); }

bool Supervision::healthy() const {
  return scheduler_.stalled_s() < (watchdog_s_ > 0 ? watchdog_s_ / 2 : kLongestStallS);
}

void Supervision::tick() {
  const bool was_starving = std::exchange(starving_, !healthy());
  if (starving_ && !was_starving) log(Severity::error, "a worker makes no progress");
  if (starving_ || watchdog_s_ == 0 || seconds(Clock::now() - fed_) < watchdog_s_ / 8) return;
  fed_ = Clock::now();
  sd_notify(0, "WATCHDOG=1");
}

}  // namespace spotter::daemon
