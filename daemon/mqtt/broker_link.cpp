#include "daemon/mqtt/broker_link.h"

#include <mosquitto.h>
#include <openssl/x509_vfy.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <thread>

#include "common/error.h"
#include "daemon/log/log.h"

namespace spotter::daemon {
namespace {

using namespace std::chrono_literals;

constexpr int kKeepAliveS = 10;
constexpr size_t kMostUnderWay = 20;
constexpr int kPollMs = 500;
constexpr auto kFirstPause = 100ms;
constexpr auto kLongestPause = 5000ms;

std::string describe_failure(int status) {
  if (status == MOSQ_ERR_KEEPALIVE) return "it does not answer";
  return status == MOSQ_ERR_ERRNO ? system_message() : mosquitto_strerror(status);
}

// libmosquitto reads the file only when it connects.
bool holds_certificates(const std::filesystem::path& file) {
  const std::unique_ptr<X509_STORE, void (*)(X509_STORE*)> store(X509_STORE_new(), X509_STORE_free);
  return X509_STORE_load_file(store.get(), file.c_str()) == 1;
}

BrokerLink& link_of(void* context) { return *static_cast<BrokerLink*>(context); }

}  // namespace

BrokerLink::BrokerLink(MqttOptions options, std::string presence_topic)
    : options_(std::move(options)), presence_topic_(std::move(presence_topic)), outbox_(options_.queue) {
  mosquitto_lib_init();
  new_client();  // refuses unusable options before the first frame
  if (!options_.ca_file.empty() && !holds_certificates(options_.ca_file)) {
    fail(
        "mqtt.ca_file: {} holds no certificate in PEM form; `openssl x509 -inform der` converts a binary one",
        options_.ca_file.string());
  }
}

BrokerLink::Status BrokerLink::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void BrokerLink::stop() {
  stopping_ = true;
  outbox_.ring();
}

// A client for each connection, so that nothing of the last one stays queued in the library.
BrokerLink::Client BrokerLink::new_client() {
  Client client(mosquitto_new(nullptr, /*clean_session=*/true, this), mosquitto_destroy);
  if (!client) fail("cannot set up MQTT: {}", system_message());
  const auto check = [](const char* key, int status) {
    if (status != MOSQ_ERR_SUCCESS) fail("mqtt.{} cannot be used: {}", key, describe_failure(status));
  };
  constexpr std::string_view kWill = "offline";
  check("prefix",
        mosquitto_will_set(client.get(), presence_topic_.c_str(), kWill.size(), kWill.data(), 1, true));
  if (!options_.user.empty()) {
    const char* password = options_.password.empty() ? nullptr : options_.password.c_str();
    check("user", mosquitto_username_pw_set(client.get(), options_.user.c_str(), password));
  }
  if (!options_.ca_file.empty() &&
      mosquitto_tls_set(client.get(), options_.ca_file.c_str(), nullptr, nullptr, nullptr, nullptr) != 0) {
    fail("mqtt.ca_file: cannot read {}", options_.ca_file.string());
  }
  // Makes publishing only queue, so that a message has its id before it is reported as delivered.
  mosquitto_threaded_set(client.get(), true);
  mosquitto_int_option(client.get(), MOSQ_OPT_TCP_NODELAY, 1);
  listen_to(client.get());
  return client;
}

void BrokerLink::listen_to(mosquitto* client) {
  mosquitto_connect_callback_set(
      client, [](mosquitto* self, void* link, int code) { link_of(link).on_answer(self, code); });
  mosquitto_publish_callback_set(client,
                                 [](mosquitto*, void* link, int id) { link_of(link).on_delivery(id); });
  // Only the log tells why TLS failed.
  mosquitto_log_callback_set(client, [](mosquitto*, void* link, int level, const char* text) {
    if (level == MOSQ_LOG_ERR && link_of(link).refusal_.empty()) link_of(link).refusal_ = text;
  });
}

void BrokerLink::run() {
  for (auto wait = kFirstPause; !stopping_; wait = std::min(2 * wait, kLongestPause)) {
    std::string reason;
    try {
      const Client client = new_client();
      const int status = converse(client.get());
      reason = refusal_.empty() ? describe_failure(status) : refusal_;
    } catch (const Error& error) {
      reason = error.what();
    }
    if (stopping_) return;
    if (connected_) wait = kFirstPause;
    on_loss(reason);
    pause(wait);
  }
}

int BrokerLink::converse(mosquitto* client) {
  int status = mosquitto_connect(client, options_.broker.host.c_str(), options_.broker.port, kKeepAliveS);
  while (status == MOSQ_ERR_SUCCESS) {
    if (stopping_ && !connected_) return status;
    outbox_.silence();
    if (connected_) status = send_some(client);
    if (status == MOSQ_ERR_SUCCESS) status = exchange(client);
  }
  return status;
}

int BrokerLink::send_some(mosquitto* client) {
  const bool is_last_round = stopping_;
  while (under_way_.size() < kMostUnderWay && !to_repeat_.empty()) {
    hand_over(client, std::move(to_repeat_.front()));
    to_repeat_.pop_front();
  }
  while (under_way_.size() < kMostUnderWay) {
    std::optional<QueuedMessage> message = outbox_.take();
    if (!message) break;
    hand_over(client, std::move(*message));
  }
  if (!is_last_round || !under_way_.empty()) return MOSQ_ERR_SUCCESS;
  // An orderly end cancels the will, so the client says it itself and waits for the receipt.
  return std::exchange(has_left_, true) ? mosquitto_disconnect(client) : announce(client, "offline");
}

void BrokerLink::hand_over(mosquitto* client, QueuedMessage message) {
  int id = 0;
  const int status = mosquitto_publish(client, &id, message.topic.c_str(), message.payload.size(),
                                       message.payload.data(), options_.qos, /*retain=*/false);
  if (status == MOSQ_ERR_SUCCESS) {
    under_way_[id] = std::move(message);
    return;
  }
  const std::lock_guard lock(mutex_);
  ++status_.lost;
}

int BrokerLink::announce(mosquitto* client, std::string_view presence) {
  int id = 0;
  const int status = mosquitto_publish(client, &id, presence_topic_.c_str(), presence.size(), presence.data(),
                                       1, /*retain=*/true);
  under_way_[id] = {.kind = OutgoingMessage::Kind::heartbeat};
  return status;
}

int BrokerLink::exchange(mosquitto* client) {
  const int socket = mosquitto_socket(client);
  if (socket < 0) return MOSQ_ERR_CONN_LOST;
  const short wanted = POLLIN | (mosquitto_want_write(client) ? POLLOUT : 0);
  std::array<pollfd, 2> watched{{{socket, wanted}, {outbox_.bell(), POLLIN}}};
  ::poll(watched.data(), watched.size(), kPollMs);
  int status = MOSQ_ERR_SUCCESS;
  if ((watched[0].revents & ~POLLOUT) != 0) status = mosquitto_loop_read(client, 1);
  if (status == MOSQ_ERR_SUCCESS && (watched[0].revents & POLLOUT) != 0)
    status = mosquitto_loop_write(client, 1);
  return status == MOSQ_ERR_SUCCESS ? mosquitto_loop_misc(client) : status;
}

void BrokerLink::on_answer(mosquitto* client, int code) {
  if (code != 0) {
    refusal_ = fmt::format("{} Check mqtt.user and the password.", mosquitto_connack_string(code));
    return;
  }
  connected_ = true;
  announce(client, "online");
  log(Severity::info,
      fmt::format("connected to the MQTT broker {}:{}", options_.broker.host, options_.broker.port));
  const std::lock_guard lock(mutex_);
  status_.connected = true;
  status_.reason.clear();
}

void BrokerLink::on_delivery(int id) {
  const auto delivered = under_way_.extract(id);
  const std::lock_guard lock(mutex_);
  if (delivered && delivered.mapped().kind != OutgoingMessage::Kind::heartbeat) ++status_.sent;
}

// With QoS 1, what had no receipt is sent again on the next connection.
void BrokerLink::on_loss(const std::string& reason) {
  connected_ = false;
  refusal_.clear();
  std::erase_if(under_way_,
                [](const auto& entry) { return entry.second.kind == OutgoingMessage::Kind::heartbeat; });
  const std::lock_guard lock(mutex_);
  if (options_.qos == 0) status_.lost += under_way_.size();
  for (auto entry = under_way_.rbegin(); options_.qos > 0 && entry != under_way_.rend(); ++entry) {
    to_repeat_.push_front(std::move(entry->second));
  }
  under_way_.clear();
  if (reason != status_.reason) {
    log(Severity::warning, fmt::format("no connection to the MQTT broker {}:{}, trying again: {}",
                                       options_.broker.host, options_.broker.port, reason));
  }
  status_.connected = false;
  status_.reason = reason;
}

void BrokerLink::pause(std::chrono::milliseconds length) const {
  for (; length > 0ms && !stopping_; length -= kFirstPause) std::this_thread::sleep_for(kFirstPause);
}

}  // namespace spotter::daemon
