#include "daemon/mqtt/mqtt.h"

#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "common/error.h"
#include "daemon/mqtt/broker_link.h"

namespace spotter::daemon {
namespace {

constexpr std::chrono::milliseconds kGoodbyePatience{400};

class Mqtt final : public Extension, public Output {
 public:
  Mqtt(const MqttOptions& options, Shard shard)
      : prefix_(options.prefix + '/'),
        own_suffix_(shard.count > 1 ? fmt::format("/{}", shard.index) : ""),
        labels_(options.labels),
        link_(std::make_shared<BrokerLink>(options, prefix_ + "status" + own_suffix_)) {
    std::packaged_task<void()> task([link = link_] { link->run(); });
    ended_ = task.get_future();
    thread_ = std::thread(std::move(task));
  }

  // A name lookup or a connection attempt cannot be interrupted. Such a thread is left behind, with its
  // share of the link, and the broker then publishes the will.
  ~Mqtt() override {
    link_->stop();
    ended_.wait_for(kGoodbyePatience) == std::future_status::ready ? thread_.join() : thread_.detach();
  }

  Output* output() override { return this; }

  void send(const OutgoingMessage& message) override {
    using Kind = OutgoingMessage::Kind;
    const bool is_wanted =
        labels_ == MqttOptions::Labels::all || (labels_ == MqttOptions::Labels::found && message.found);
    if (message.kind == Kind::labels && !is_wanted) return;
    // ZeroMQ's final slash would be an empty level in MQTT.
    std::string topic = prefix_ + std::string(message.topic.substr(0, message.topic.size() - 1));
    if (message.kind == Kind::heartbeat) topic += own_suffix_;
    link_->outbox().put({message.kind, std::move(topic), std::string(message.json)});
  }

  void describe_service(Json& status) override {
    const BrokerLink::Status link = link_->status();
    const Outbox::Counts counts = link_->outbox().counts();
    status["mqtt"] = {{"connected", link.connected},
                      {"reason", link.reason},
                      {"sent", link.sent},
                      {"queued", counts.queued},
                      {"dropped", counts.dropped + link.lost}};
  }

  void add_metrics(Metrics& metrics) override {
    const BrokerLink::Status link = link_->status();
    const Outbox::Counts counts = link_->outbox().counts();
    metrics.gauge("mqtt_connected", "Whether the MQTT broker is connected.", {}, link.connected);
    metrics.gauge("mqtt_queued", "Messages that wait for the broker.", {}, counts.queued);
    metrics.counter("mqtt_sent_total", "Label messages and events sent to the broker.", {}, link.sent);
    metrics.counter("mqtt_dropped_total", "Those that were given up.", {}, counts.dropped + link.lost);
  }

 private:
  const std::string prefix_;
  const std::string own_suffix_;  // tells the shards of one configuration apart
  const MqttOptions::Labels labels_;
  const std::shared_ptr<BrokerLink> link_;
  std::future<void> ended_;
  std::thread thread_;
};

}  // namespace

void check_mqtt(const Config& config) {
  if (!config.mqtt) return;
  in_context(config.file.string(), [&] { const BrokerLink unused(*config.mqtt, config.mqtt->prefix + '/'); });
}

std::unique_ptr<Extension> make_mqtt(Host& host) {
  const Config& config = host.config();
  if (!config.mqtt) return nullptr;
  return in_context(config.file.string(), [&] { return std::make_unique<Mqtt>(*config.mqtt, config.shard); });
}

}  // namespace spotter::daemon
