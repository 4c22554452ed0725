#pragma once

#include <string_view>

namespace spotter::daemon {

// A message as it goes to subscribers. The views last for the call.
struct OutgoingMessage {
  enum class Kind { labels, event, heartbeat };

  Kind kind = Kind::labels;
  std::string_view topic;
  std::string_view json;
  bool found = false;  // it has labels other than a classifier's fallback
};

// A further destination for every message.
class Output {
 public:
  virtual ~Output() = default;
  // Runs on several threads at once, under a stream's lock: queue the message, and never wait or throw.
  virtual void send(const OutgoingMessage& message) = 0;
};

}  // namespace spotter::daemon
