#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "common/descriptor.h"

namespace spotter::daemon {

// Tasks that other threads leave for the service's thread.
class Mailbox {
 public:
  using Task = std::function<void()>;

  Mailbox();

  // Readable while tasks are waiting.
  int descriptor() const { return bell_.get(); }

  void post(Task task);
  std::vector<Task> take();
  // Drops the waiting tasks and all later ones.
  void close();

 private:
  Descriptor bell_;
  std::mutex mutex_;  // guards the rest
  std::vector<Task> tasks_;
  bool closed_ = false;
};

}  // namespace spotter::daemon
