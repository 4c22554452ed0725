#include "daemon/streams/scheduler.h"

#include <algorithm>

namespace spotter::daemon {

// This is start-time fair queueing. The pool holds one task for each ready client, and a task serves
// whichever of them has used the least time.
void Scheduler::wake(std::shared_ptr<Client> client) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(client->queued_, true)) return;
  // Idling earns no credit, or a camera that returns after a day would push the others out.
  client->used_s_ = std::max(client->used_s_, front_s_);
  if (ready_.empty()) waiting_since_ = Clock::now();
  ready_.push_back(std::move(client));
  pool_.submit([this] { run_turn(); });
}

void Scheduler::run_turn() {
  std::unique_lock lock(mutex_);
  const auto least = std::ranges::min_element(ready_, {}, [](const auto& client) { return client->used_s_; });
  std::shared_ptr<Client> client = std::move(*least);
  ready_.erase(least);
  client->queued_ = false;
  front_s_ = std::max(front_s_, client->used_s_);
  // Charged in advance, so that the next worker does not pick the same client for seeming cheap.
  const double advance = client->last_turn_s_;
  client->used_s_ += advance;
  const auto since = running_since_.insert(waiting_since_ = Clock::now());
  lock.unlock();

  const bool worked = client->take_turn();

  lock.lock();
  const double spent = seconds(Clock::now() - *since);
  client->used_s_ += spent - advance;
  if (worked) client->last_turn_s_ = spent;
  running_since_.erase(since);
  turn_ended_.notify_all();
  lock.unlock();  // before the client, which may be the last of its owners
}

double Scheduler::stalled_s() {
  const std::lock_guard lock(mutex_);
  if (!running_since_.empty()) return seconds(Clock::now() - *running_since_.begin());
  return ready_.empty() ? 0 : seconds(Clock::now() - waiting_since_);
}

void Scheduler::wait_until_idle() {
  std::unique_lock lock(mutex_);
  turn_ended_.wait(lock, [this] { return ready_.empty() && running_since_.empty(); });
}

}  // namespace spotter::daemon
