#include "daemon/streams/scheduler.h"

#include <gtest/gtest.h>

#include <future>

namespace spotter::daemon {
namespace {

using namespace std::chrono_literals;

// Always has more work, until the rivals together have had their time.
class Greedy final : public Scheduler::Client, public std::enable_shared_from_this<Greedy> {
 public:
  Greedy(Scheduler& scheduler, Clock::duration turn, Clock::duration& left)
      : scheduler_(scheduler), turn_(turn), left_(left) {}

  bool take_turn() override {
    if (left_ <= 0s) return false;
    scheduler_.wake(shared_from_this());
    const auto start = Clock::now();
    std::this_thread::sleep_for(turn_);
    const auto spent = Clock::now() - start;
    used += spent;
    longest = std::max(longest, spent);
    left_ -= spent;
    return true;
  }

  Clock::duration used{};
  Clock::duration longest{};

 private:
  Scheduler& scheduler_;
  Clock::duration turn_;
  Clock::duration& left_;
};

class Stuck final : public Scheduler::Client {
 public:
  bool take_turn() override {
    begun.set_value();
    released.get_future().wait();
    return true;
  }

  std::promise<void> begun;
  std::promise<void> released;
};

// Taking turns would give the heavy one 90% of the time.
TEST(Scheduler, SharesTimeAndNotTurns) {
  Scheduler scheduler(1);
  Clock::duration left = 600ms;
  const auto light = std::make_shared<Greedy>(scheduler, 1ms, left);
  const auto heavy = std::make_shared<Greedy>(scheduler, 10ms, left);
  const auto gate = std::make_shared<Stuck>();
  for (const auto& client : std::vector<std::shared_ptr<Scheduler::Client>>{gate, light, heavy})
    scheduler.wake(client);
  gate->released.set_value();
  scheduler.wait_until_idle();
  EXPECT_NEAR(seconds(light->used), seconds(heavy->used), 0.15 + seconds(light->longest + heavy->longest));
}

TEST(Scheduler, AStuckWorkerShowsEvenIfAnotherIsFree) {
  Scheduler scheduler(2);
  EXPECT_EQ(scheduler.stalled_s(), 0);
  const auto stuck = std::make_shared<Stuck>();
  scheduler.wake(stuck);
  stuck->begun.get_future().wait();
  std::this_thread::sleep_for(50ms);
  EXPECT_GE(scheduler.stalled_s(), 0.05);
  stuck->released.set_value();
  scheduler.wait_until_idle();
  EXPECT_EQ(scheduler.stalled_s(), 0);
}

}  // namespace
}  // namespace spotter::daemon
