#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace spotter {

// The cores that this process may use, by its affinity mask and its cgroup's CPU quota.
int usable_cores();

// A fixed set of threads that run tasks in the order of submission.
class WorkerPool {
 public:
  explicit WorkerPool(int workers = usable_cores());
  // Finishes the queued tasks.
  ~WorkerPool();

  int size() const { return static_cast<int>(threads_.size()); }

  // A task catches its own exceptions.
  void submit(std::function<void()> task);

  // Calls work(index, slot) for each index below `count` and waits; the caller works too. Calls that
  // overlap have different slots, all below size(). Rethrows the first exception and starts no more.
  void for_each(size_t count, const std::function<void(size_t index, int slot)>& work);

 private:
  friend class Team;
  void serve();

  std::mutex mutex_;  // guards tasks_ and stopping_
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::atomic<int> waiting_tasks_{0};
  std::atomic<int> busy_workers_{0};
  std::vector<std::thread> threads_;
};

// The calling thread and a pool's idle workers, joined for a burst of short parallel steps such as
// the layers of one frame. Helpers spin between steps and leave as soon as the pool has a task.
class Team {
 public:
  // With no pool, the caller works alone.
  explicit Team(WorkerPool* pool);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Calls work(part, member) for each part and waits. Members are numbered below size(), and each
  // prefers the same stretch of parts in every step. `work` must not throw.
  template <typename Work>
  void share(int parts, const Work& work) {
    run(parts, &work,
        [](const void* bound, int part, int member) { (*static_cast<const Work*>(bound))(part, member); });
  }

 private:
  struct Board;
  using Call = void (*)(const void*, int, int);
  void run(int parts, const void* bound, Call call);

  int size_ = 1;
  std::shared_ptr<Board> board_;
};

}  // namespace spotter
