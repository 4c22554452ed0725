#include "daemon/sockets/publisher.h"

#include "daemon/endpoint/frames.h"

namespace spotter::daemon {
namespace {

// A subscriber sends only its handshake and its topics.
constexpr std::int64_t kMaxSubscriberBytes = 4096;
constexpr int kMaxSubscriptionsAtOnce = 10'000;
// Time for the last messages to leave. A stalled subscriber delays the exit by this much.
constexpr int kLingerMs = 300;

}  // namespace

Publisher::Publisher(zmq::context_t& context, const Config& config)
    : socket_(make_socket(context, zmq::socket_type::xpub)) {
  socket_.set(zmq::sockopt::sndhwm, config.subscriber_queue);
  socket_.set(zmq::sockopt::maxmsgsize, kMaxSubscriberBytes);
  socket_.set(zmq::sockopt::linger, kLingerMs);
  for (const Endpoint& endpoint : config.places.publish) {
    listeners_.emplace_back(socket_, endpoint, config.curve, kLabelsDomain);
  }
}

void Publisher::send(std::string_view topic, std::string_view json) {
  const std::lock_guard lock(mutex_);
  send_frames(socket_, {topic, json});
}

// XPUB reports a topic's first subscription, after the byte 1, and the end of its last, after the byte 0.
void Publisher::read_subscriptions() {
  for (int count = 0; count < kMaxSubscriptionsAtOnce; ++count) {
    const std::lock_guard lock(mutex_);
    const std::vector<std::string> frames = receive_frames(socket_);
    if (frames.empty()) return;
    if (frames[0].starts_with('\1')) subscriptions_.insert(frames[0].substr(1));
    if (frames[0].starts_with('\0')) subscriptions_.erase(frames[0].substr(1));
  }
}

bool Publisher::has_subscriber(std::string_view topic) {
  const std::lock_guard lock(mutex_);
  for (size_t length = 0; length <= topic.size(); ++length) {
    if (subscriptions_.contains(topic.substr(0, length))) return true;
  }
  return false;
}

}  // namespace spotter::daemon
