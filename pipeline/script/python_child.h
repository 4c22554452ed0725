#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/descriptor.h"

namespace spotter::pipeline {

// A Python process that runs host.py, and the packets to and from it. A packet is a letter for its kind, a
// length and a body.
class PythonChild {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // The interpreter is the one that SPOTTER_PYTHON names, or python3.
  explicit PythonChild(const std::filesystem::path& script);
  // Gives the script a moment to close its files.
  ~PythonChild();

  // Both fail if the child is gone, or is not done by the deadline.
  bool send(char kind, std::string_view body, Deadline deadline);
  std::optional<char> receive(std::string& body, Deadline deadline);

  struct LastWords {
    std::string ending;  // such as "exited with status 3"; empty if it missed a deadline
    std::string traceback;
  };
  // Ends a child that has failed.
  LastWords end();

 private:
  bool transfer(char* data, size_t size, bool sending, Deadline deadline);
  bool wait_for_exit(std::chrono::milliseconds patience) const;
  int reap();

  Descriptor socket_;
  Descriptor trace_;
  pid_t pid_ = 0;  // also of its process group; 0 once it has ended
  bool timed_out_ = false;
  std::string packet_;  // kept for its memory
};

}  // namespace spotter::pipeline
