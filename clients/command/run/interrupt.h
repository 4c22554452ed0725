#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace spotter::clients {

// Calls `action` once, on a thread of its own: at the first SIGINT or SIGTERM, or else when it is destroyed.
// The same signal a second time kills.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> action);
  ~OnInterrupt();

 private:
  std::thread waiter_;
};

}  // namespace spotter::clients
