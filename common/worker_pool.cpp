#include "common/worker_pool.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

namespace spotter {
namespace {

thread_local const WorkerPool* pool_of_this_thread = nullptr;

// One turn of a wait that is expected to be short. Yielding keeps a crowded machine moving.
void relax(int& turns) {
  if (++turns % 256 == 0) std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : std::thread::hardware_concurrency();
  std::string line;
  for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      long quota = 0;
      long period = 0;
      if (std::ifstream("/sys/fs/cgroup" / group / "cpu.max") >> quota >> period && period > 0) {
        cores = std::min(cores, (quota + period - 1) / period);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return static_cast<int>(std::max(cores, 1L));
}

WorkerPool::WorkerPool(int workers) {
  for (int i = 0; i < std::max(workers, 1); ++i) threads_.emplace_back([this] { serve(); });
}

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void WorkerPool::submit(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    ++waiting_tasks_;
  }
  wake_.notify_one();
}

void WorkerPool::serve() {
  pool_of_this_thread = this;
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    --waiting_tasks_;
    ++busy_workers_;
    lock.unlock();
    task();
    --busy_workers_;
  }
}

void WorkerPool::for_each(size_t count, const std::function<void(size_t, int)>& work) {
  // A helper may start after this call has returned. It then finds no index, and touches only this.
  struct Progress {
    std::mutex mutex;  // guards the rest
    std::condition_variable changed;
    size_t next = 0;
    int running = 0;
    std::exception_ptr failure;
  };
  const auto progress = std::make_shared<Progress>();
  const auto take_part = [progress, count, &work](int slot) {
    std::unique_lock lock(progress->mutex);
    while (progress->next < count && !progress->failure) {
      const size_t index = progress->next++;
      ++progress->running;
      lock.unlock();
      std::exception_ptr failure;
      try {
        work(index, slot);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (!progress->failure) progress->failure = failure;
      --progress->running;
    }
    progress->changed.notify_all();
  };
  for (int slot = 1; slot < std::min<size_t>(size(), count); ++slot) {
    submit([take_part, slot] { take_part(slot); });
  }
  take_part(0);
  std::unique_lock lock(progress->mutex);
  progress->changed.wait(lock, [&] { return progress->running == 0; });
  if (progress->failure) std::rethrow_exception(progress->failure);
}

struct Team::Board {
  // The parts left of one member's stretch: the next in the low half, the end in the high half.
  struct alignas(64) Stretch {
    std::atomic<std::uint64_t> left{0};
  };

  explicit Board(int members) : stretches(members) {}

  // Does one part, from the front of the member's own stretch or else from the back of another's.
  bool do_part(int member) {
    for (size_t i = 0; i < stretches.size(); ++i) {
      auto& left = stretches[(member + i) % stretches.size()].left;
      for (std::uint64_t seen = left.load(); (seen & 0xFFFFFFFF) < (seen >> 32);) {
        if (!left.compare_exchange_weak(seen, i == 0 ? seen + 1 : seen - (1ULL << 32))) continue;
        call(bound, static_cast<int>(i == 0 ? seen & 0xFFFFFFFF : (seen >> 32) - 1), member);
        unfinished.fetch_sub(1);
        return true;
      }
    }
    return false;
  }

  std::vector<Stretch> stretches;
  // Written by the leader while no part is left, and read only by the holder of a part.
  const void* bound = nullptr;
  Call call = nullptr;
  std::atomic<int> unfinished{0};
  std::atomic<int> helpers_to_come{0};
  std::atomic<bool> dismissed{false};
};

Team::Team(WorkerPool* pool) {
  if (pool == nullptr) return;
  const int outsider = pool_of_this_thread == pool ? 0 : 1;
  size_ += std::max(0, pool->size() - pool->busy_workers_ - pool->waiting_tasks_ - outsider);
  if (size_ == 1) return;
  board_ = std::make_shared<Board>(size_);
  board_->helpers_to_come = size_ - 1;
  for (int member = 1; member < size_; ++member) {
    pool->submit([board = board_, pool, member] {
      --board->helpers_to_come;
      for (int turns = 0; !board->dismissed && pool->waiting_tasks_ <= board->helpers_to_come;) {
        if (!board->do_part(member)) relax(turns);
      }
    });
  }
}

Team::~Team() {
  if (board_) board_->dismissed = true;
}

void Team::run(int parts, const void* bound, Call call) {
  if (size_ == 1 || parts == 1) {
    for (int part = 0; part < parts; ++part) call(bound, part, 0);
    return;
  }
  board_->bound = bound;
  board_->call = call;
  board_->unfinished = parts;
  for (std::uint64_t member = 0; member < size_; ++member) {
    board_->stretches[member].left = (parts * (member + 1) / size_) << 32 | (parts * member / size_);
  }
  while (board_->do_part(0)) {
  }
  for (int turns = 0; board_->unfinished != 0;) relax(turns);
}

}  // namespace spotter
