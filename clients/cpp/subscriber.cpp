#include "clients/cpp/spotter/subscriber.h"

#include <deque>
#include <map>

#include "clients/cpp/connection.h"
#include "daemon/endpoint/frames.h"

namespace spotter::clients {
namespace {

// How soon a refusal is noticed.
constexpr std::chrono::milliseconds kLookInterval{250};

std::vector<std::string> topics_of(const Subscription& subscription) {
  std::vector<std::string> topics;
  // Labels come last: a file starts when they have a subscriber, and its first event must not be missed.
  if (subscription.heartbeats) topics.emplace_back(wire::kHeartbeatTopic);
  const auto add = [&](std::string_view prefix, std::string (*topic_of)(std::string_view)) {
    if (subscription.streams.empty()) topics.emplace_back(prefix);
    for (const std::string& stream : subscription.streams) topics.push_back(topic_of(stream));
  };
  if (subscription.events) add(wire::kEventsPrefix, wire::events_topic);
  if (subscription.labels) add(wire::kLabelsPrefix, wire::labels_topic);
  return topics;
}

}  // namespace

struct Subscriber::State {
  // One daemon's messages.
  struct Feed {
    Feed(zmq::context_t& context, const Address& address)
        : connection(context, zmq::socket_type::sub, address) {}

    std::int64_t count_missed(const wire::LabelMessage& message) {
      if (std::exchange(run, message.run) != message.run) next_seq.clear();
      std::int64_t& expected = next_seq.try_emplace(message.stream, message.seq).first->second;
      return message.seq - std::exchange(expected, message.seq + 1);
    }

    Connection connection;
    std::string run;
    std::map<std::string, std::int64_t> next_seq;
  };

  // Each daemon in turn, so that a busy one cannot drown the others.
  std::optional<Received> take() {
    for (size_t tried = 0; tried < feeds.size(); ++tried) {
      turn = (turn + 1) % feeds.size();
      std::vector<std::string> frames = daemon::receive_frames(feeds[turn].connection.socket());
      if (frames.empty()) continue;
      Received received{wire::parse_message(frames.back()), std::move(frames.back()), 0, turn};
      if (const auto* labels = std::get_if<wire::LabelMessage>(&received.message)) {
        received.missed = feeds[turn].count_missed(*labels);
      }
      return received;
    }
    return std::nullopt;
  }

  void look_for_refusals(std::chrono::steady_clock::time_point now) {
    if (now < next_look) return;
    next_look = now + kLookInterval;
    for (Feed& feed : feeds) feed.connection.check_admitted();
  }

  zmq::context_t context;
  std::deque<Feed> feeds;
  std::vector<zmq::pollitem_t> inputs;
  size_t turn = 0;
  std::chrono::steady_clock::time_point next_look;
};

Subscriber::Subscriber(const std::vector<Address>& daemons, const Subscription& subscription)
    : state_(std::make_unique<State>()) {
  for (const Address& address : daemons) {
    zmq::socket_t& socket = state_->feeds.emplace_back(state_->context, address).connection.socket();
    for (const std::string& topic : topics_of(subscription)) socket.set(zmq::sockopt::subscribe, topic);
    state_->inputs.push_back(daemon::input_of(socket));
  }
}

Subscriber::~Subscriber() = default;

std::optional<Received> Subscriber::receive(std::chrono::milliseconds timeout) {
  using namespace std::chrono;
  for (const auto start = steady_clock::now();;) {
    const auto now = steady_clock::now();
    state_->look_for_refusals(now);
    if (auto received = state_->take()) return received;
    const milliseconds left = timeout - floor<milliseconds>(now - start);
    if (left.count() <= 0) return std::nullopt;
    daemon::wait_for_input(state_->inputs, std::min(left, kLookInterval));
  }
}

}  // namespace spotter::clients
