#include "daemon/mqtt/outbox.h"

#include <sys/eventfd.h>

#include "common/error.h"

namespace spotter::daemon {

Outbox::Outbox(size_t capacity) : capacity_(capacity), bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (bell_.get() < 0) fail("cannot set up MQTT: {}", system_message());
}

void Outbox::put(QueuedMessage message) {
  using Kind = OutgoingMessage::Kind;
  const std::lock_guard lock(mutex_);
  if (message.kind == Kind::heartbeat) heartbeat_.clear();
  auto& queue = message.kind == Kind::labels ? labels_ : message.kind == Kind::event ? events_ : heartbeat_;
  queue.push_back({next_number_++, std::move(message)});
  if (labels_.size() + events_.size() > capacity_) {
    (labels_.empty() ? events_ : labels_).pop_front();
    ++dropped_;
  }
  ring();
}

std::optional<QueuedMessage> Outbox::take() {
  const std::lock_guard lock(mutex_);
  std::deque<Numbered>* oldest = nullptr;
  for (auto* queue : {&labels_, &events_, &heartbeat_}) {
    if (!queue->empty() && (oldest == nullptr || queue->front().number < oldest->front().number))
      oldest = queue;
  }
  if (oldest == nullptr) return std::nullopt;
  QueuedMessage message = std::move(oldest->front().message);
  oldest->pop_front();
  return message;
}

Outbox::Counts Outbox::counts() const {
  const std::lock_guard lock(mutex_);
  return {static_cast<std::int64_t>(labels_.size() + events_.size()), dropped_};
}

void Outbox::ring() const { ::eventfd_write(bell_.get(), 1); }

void Outbox::silence() const {
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
}

}  // namespace spotter::daemon
