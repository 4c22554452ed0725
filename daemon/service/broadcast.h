#pragma once

#include <shared_mutex>
#include <vector>

#include "daemon/extension/output.h"
#include "daemon/sockets/publisher.h"
#include "daemon/streams/outlet.h"

namespace spotter::daemon {

// Writes each message once, and gives it to the publisher and to every further output.
class Broadcast final : public Outlet {
 public:
  explicit Broadcast(Publisher& publisher) : publisher_(publisher) {}

  void add(Output& output);
  void remove_outputs();

  const std::string& run() const override { return run_; }
  void publish(const wire::LabelMessage& message) override;
  void publish(const wire::EventMessage& message) override;
  void publish(const wire::Heartbeat& message);

 private:
  void send(const OutgoingMessage& message);

  Publisher& publisher_;
  const std::string run_ = wire::new_run_id();
  std::shared_mutex mutex_;  // guards outputs_
  std::vector<Output*> outputs_;
};

}  // namespace spotter::daemon
