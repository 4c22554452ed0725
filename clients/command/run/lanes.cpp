#include "clients/command/run/lanes.h"

#include <condition_variable>
#include <mutex>

namespace spotter::clients {

void Lanes::run(const std::shared_ptr<const pipeline::Network>& network, WorkerPool& pool, int count) const {
  std::mutex taking;  // guards taken
  std::int64_t taken = 0;
  std::mutex concluding;  // guards the rest
  std::condition_variable turn;
  std::int64_t concluded = 0;
  bool failed = false;

  const auto drive = [&] {
    std::optional<pipeline::Workspace> workspace;
    while (true) {
      std::unique_lock take(taking);
      const std::optional<pipeline::Frame> frame = next_frame();
      if (!frame) return;
      const std::int64_t place = taken++;
      take.unlock();

      if (!workspace) workspace.emplace(network);
      workspace->load(*frame);
      path.run_ahead(*workspace, count == 1 ? &pool : nullptr);

      std::unique_lock lock(concluding);
      turn.wait(lock, [&] { return concluded == place || failed; });
      if (failed) return;
      conclude(*frame, *workspace);
      ++concluded;
      turn.notify_all();
    }
  };
  pool.for_each(count, [&](size_t, int) {
    try {
      drive();
    } catch (...) {
      const std::lock_guard lock(concluding);
      failed = true;
      turn.notify_all();
      throw;
    }
  });
}

}  // namespace spotter::clients
