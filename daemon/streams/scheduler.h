#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "common/worker_pool.h"

namespace spotter::daemon {

using Clock = std::chrono::steady_clock;

template <typename Duration>
double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Shares the workers' time equally among clients that want more than there is, and serves the others first.
// Time is what is shared, not turns, so that a heavy model cannot starve a light one. Any thread may call it.
class Scheduler {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    // Does one piece of work, or returns false. It may run on several workers at once, and must not throw.
    virtual bool take_turn() = 0;

   private:
    friend class Scheduler;  // whose mutex guards these
    double used_s_ = 0;
    double last_turn_s_ = 0;
    bool queued_ = false;
  };

  explicit Scheduler(int workers) : pool_(workers) {}

  WorkerPool& pool() { return pool_; }

  // Grants the client a turn, unless one is waiting for it already.
  void wake(std::shared_ptr<Client> client);

  // The age of the oldest unfinished turn, or the time for which clients have waited with no turn beginning.
  // A stuck worker makes it grow without end.
  double stalled_s();

  // Waits for the turns that are running.
  void wait_until_idle();

 private:
  void run_turn();

  std::mutex mutex_;  // guards all but pool_
  std::condition_variable turn_ended_;
  std::vector<std::shared_ptr<Client>> ready_;
  std::multiset<Clock::time_point> running_since_;
  Clock::time_point waiting_since_;
  double front_s_ = 0;  // the used time of the client that was served last
  WorkerPool pool_;     // last, so that its tasks end before the rest goes
};

}  // namespace spotter::daemon
