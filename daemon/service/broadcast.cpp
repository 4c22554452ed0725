#include "daemon/service/broadcast.h"

namespace spotter::daemon {

void Broadcast::add(Output& output) {
  const std::lock_guard lock(mutex_);
  outputs_.push_back(&output);
}

void Broadcast::remove_outputs() {
  const std::lock_guard lock(mutex_);
  outputs_.clear();
}

void Broadcast::publish(const wire::LabelMessage& message) {
  send({OutgoingMessage::Kind::labels, wire::labels_topic(message.stream), wire::to_json(message),
        message.found()});
}

void Broadcast::publish(const wire::EventMessage& message) {
  send({OutgoingMessage::Kind::event, wire::events_topic(message.stream), wire::to_json(message)});
}

void Broadcast::publish(const wire::Heartbeat& message) {
  send({OutgoingMessage::Kind::heartbeat, wire::kHeartbeatTopic, wire::to_json(message)});
}

void Broadcast::send(const OutgoingMessage& message) {
  publisher_.send(message.topic, message.json);
  const std::shared_lock lock(mutex_);
  for (Output* output : outputs_) output->send(message);
}

}  // namespace spotter::daemon
