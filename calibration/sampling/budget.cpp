#include "calibration/sampling/budget.h"

#include <algorithm>
#include <ctime>

namespace spotter::calibration {
namespace {

// Unused time is saved up for this long. It makes up for waiting for a stream's next frame.
constexpr std::chrono::seconds kSavings{2};
// Nobody waits for one who has been silent for this long.
constexpr std::chrono::milliseconds kSilence{1500};

}  // namespace

bool Budget::grant(const std::string& asker, Clock::time_point now) {
  Account& own = accounts_[asker];
  own.asked = now;
  if (working_ != nullptr || share_ <= 0 || now < paid_until_) return false;
  const auto comes_first = [&](const auto& other) {
    return other.second.used_s < own.used_s && now - other.second.asked < kSilence;
  };
  if (own.used_s > front_s_ && std::ranges::any_of(accounts_, comes_first)) return false;
  // Having been away earns no credit.
  front_s_ = own.used_s = std::max(own.used_s, front_s_);
  working_ = &own;
  return true;
}

void Budget::settle(double cpu_seconds, Clock::time_point now) {
  working_->used_s += cpu_seconds;
  working_ = nullptr;
  charge(cpu_seconds, now);
}

bool Budget::overdrawn(Clock::time_point now) const { return paid_until_ > now + kSavings; }

void Budget::charge(double cpu_seconds, Clock::time_point now) {
  if (share_ <= 0) return;
  const std::chrono::duration<double> pause(cpu_seconds / share_);
  paid_until_ = std::max(paid_until_, now - kSavings) + std::chrono::duration_cast<Clock::duration>(pause);
}

double CpuTimer::now() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

}  // namespace spotter::calibration
