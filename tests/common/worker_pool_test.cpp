#include "common/worker_pool.h"

#include <gmock/gmock.h>

#include <future>

#include "common/error.h"
#include "tests/support/test_files.h"

namespace spotter {
namespace {

using ::testing::Each;

TEST(WorkerPool, ForEachVisitsEveryIndexOnceEvenWhenNested) {
  WorkerPool pool(3);
  std::vector<int> visits(400);
  pool.for_each(20, [&](size_t outer, int) {
    pool.for_each(20, [&](size_t inner, int) { ++visits[outer * 20 + inner]; });
  });
  EXPECT_THAT(visits, Each(1));
}

TEST(WorkerPool, ForEachRethrows) {
  WorkerPool pool(2);
  const auto work = [](size_t index, int) {
    if (index == 5) fail("five");
  };
  EXPECT_EQ(testing::error_of([&] { pool.for_each(100, work); }), "five");
}

TEST(Team, DoesEveryPartOfEveryStepOnce) {
  WorkerPool pool(4);
  Team team(&pool);
  EXPECT_EQ(team.size(), 4);
  for (int step = 0; step < 2000; ++step) {
    std::vector<int> visits(step % 19);
    team.share(static_cast<int>(visits.size()), [&](int part, int) { ++visits[part]; });
    ASSERT_THAT(visits, Each(1));
  }
}

TEST(Team, HelpersLeaveForQueuedTasks) {
  WorkerPool pool(2);
  std::promise<bool> outcome;
  std::promise<void> other_task;
  pool.submit([&] {
    const Team team(&pool);
    pool.submit([&] { other_task.set_value(); });
    outcome.set_value(other_task.get_future().wait_for(std::chrono::seconds(30)) ==
                      std::future_status::ready);
  });
  EXPECT_TRUE(outcome.get_future().get());
}

}  // namespace
}  // namespace spotter
