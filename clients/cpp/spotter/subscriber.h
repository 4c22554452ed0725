#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/wire/messages.h"

// Receives what spotterd publishes. Failures are thrown as std::runtime_error, with the cause and the cure.
namespace spotter::clients {

// One socket of a daemon.
struct Address {
  std::string endpoint;  // "ipc://FILE" or "tcp://HOST:PORT"
  // For a TCP endpoint with CURVE, each as 40 characters: the daemon's public key and this client's secret.
  std::string server_key;
  std::string secret_key;
};

// Where the daemon with this configuration publishes. With no file, the installed service.
Address publisher_address(const std::filesystem::path& config_file = {});

struct Subscription {
  std::vector<std::string> streams;  // empty for all
  bool labels = true;
  bool events = true;
  bool heartbeats = true;
};

struct Received {
  wire::Message message;
  std::string json;
  // Label messages of this stream that were lost since its last one, as when the reader is too slow.
  std::int64_t missed = 0;
  size_t daemon = 0;  // the position of its address in the list
};

// Subscribes to one daemon or several. They may start later, and restart. One thread uses it at a time.
class Subscriber {
 public:
  explicit Subscriber(const std::vector<Address>& daemons = {publisher_address()},
                      const Subscription& subscription = {});
  ~Subscriber();

  // The next message, or nothing if none comes in time. Throws if a daemon refuses the connection.
  std::optional<Received> receive(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::clients
