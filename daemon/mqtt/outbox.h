#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "common/descriptor.h"
#include "daemon/extension/output.h"

namespace spotter::daemon {

struct QueuedMessage {
  OutgoingMessage::Kind kind = OutgoingMessage::Kind::labels;
  std::string topic;
  std::string payload;
};

// The messages that wait for the broker, in order. When it is full, the oldest label message goes, and an
// event only if there is none. Only the newest heartbeat is kept. Any thread may call any function.
class Outbox {
 public:
  struct Counts {
    std::int64_t queued = 0;
    std::int64_t dropped = 0;
  };

  explicit Outbox(size_t capacity);

  void put(QueuedMessage message);
  std::optional<QueuedMessage> take();
  Counts counts() const;

  // Readable after put() or ring(), until silence().
  int bell() const { return bell_.get(); }
  void ring() const;
  void silence() const;

 private:
  struct Numbered {
    std::int64_t number = 0;
    QueuedMessage message;
  };

  const size_t capacity_;
  const Descriptor bell_;
  mutable std::mutex mutex_;  // guards the rest
  std::deque<Numbered> labels_;
  std::deque<Numbered> events_;
  std::deque<Numbered> heartbeat_;
  std::int64_t next_number_ = 0;
  std::int64_t dropped_ = 0;
};

}  // namespace spotter::daemon
