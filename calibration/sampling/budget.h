#pragma once

#include <chrono>
#include <map>
#include <string>

namespace spotter::calibration {

// Divides a share of one core among those who ask, one job at a time and equally by time, so that a heavy
// model cannot crowd out a light one. The caller locks.
class Budget {
 public:
  using Clock = std::chrono::steady_clock;

  void set_share(double share) { share_ = share; }

  // Whether `asker` may start a job now. If so, settle() must follow.
  bool grant(const std::string& asker, Clock::time_point now);
  // Ends the job that was granted last.
  void settle(double cpu_seconds, Clock::time_point now);
  // Whether work that was charged has run well ahead of the share.
  bool overdrawn(Clock::time_point now) const;
  // For work that belongs to nobody.
  void charge(double cpu_seconds, Clock::time_point now);

 private:
  struct Account {
    double used_s = 0;
    Clock::time_point asked;
  };

  double share_ = 0;
  std::map<std::string, Account> accounts_;
  Account* working_ = nullptr;
  double front_s_ = 0;  // what the last one to be served had used
  Clock::time_point paid_until_;
};

// The processor time of this thread since it was made.
class CpuTimer {
 public:
  double seconds() const { return now() - start_; }

 private:
  static double now();
  double start_ = now();
};

}  // namespace spotter::calibration
