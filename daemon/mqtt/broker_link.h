#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "daemon/config/output_options.h"
#include "daemon/mqtt/outbox.h"

struct mosquitto;

namespace spotter::daemon {

// Keeps a connection to the broker and empties the outbox into it. libmosquitto's own queue has no bound, so
// it is handed only a few messages at a time. run() has a thread to itself; any thread may call the others.
class BrokerLink {
 public:
  struct Status {
    bool connected = false;
    std::string reason;  // why not
    std::int64_t sent = 0;
    std::int64_t lost = 0;  // under way when a connection ended
  };

  // `presence_topic` holds "online" or "offline".
  BrokerLink(MqttOptions options, std::string presence_topic);

  Outbox& outbox() { return outbox_; }
  Status status() const;

  void run();
  // Makes run() send what it can, say goodbye and return.
  void stop();

 private:
  using Client = std::unique_ptr<mosquitto, void (*)(mosquitto*)>;

  Client new_client();
  void listen_to(mosquitto* client);
  // These return libmosquitto's status.
  int converse(mosquitto* client);
  int send_some(mosquitto* client);
  int exchange(mosquitto* client);
  int announce(mosquitto* client, std::string_view presence);

  void hand_over(mosquitto* client, QueuedMessage message);
  void on_answer(mosquitto* client, int code);
  void on_delivery(int id);
  void on_loss(const std::string& reason);
  void pause(std::chrono::milliseconds length) const;

  const MqttOptions options_;
  const std::string presence_topic_;
  Outbox outbox_;
  std::atomic<bool> stopping_{false};

  // Of run()'s thread alone.
  bool connected_ = false;
  bool has_left_ = false;
  std::string refusal_;
  std::map<int, QueuedMessage> under_way_;  // by libmosquitto's id
  std::deque<QueuedMessage> to_repeat_;

  mutable std::mutex mutex_;  // guards status_
  Status status_{.reason = "connecting"};
};

}  // namespace spotter::daemon
