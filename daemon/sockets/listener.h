#pragma once

#include <optional>
#include <vector>
#include <zmq.hpp>

#include "common/descriptor.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/endpoint/keys.h"

namespace spotter::daemon {

// What a client's key must be listed for.
inline constexpr const char* kLabelsDomain = "labels";
inline constexpr const char* kControlDomain = "control";

// A socket's hold on an endpoint. A socket file is private to this user and group, cannot be taken over
// by a second daemon, and is removed afterwards.
class Listener {
 public:
  // With `curve`, a TCP endpoint is encrypted and its clients pass the Gatekeeper. That stays set for the
  // socket's later endpoints, so bind files first.
  Listener(zmq::socket_t& socket, const Endpoint& endpoint, const std::optional<CurveOptions>& curve,
           const char* domain);
  Listener(Listener&&) = default;
  ~Listener();

 private:
  std::filesystem::path file_;
  Descriptor lock_;
};

// Answers ZeroMQ's question whether a client's key is allowed (ZAP). Without it, CURVE would admit whoever
// knows the server's public key. Make it before any Listener.
class Gatekeeper {
 public:
  explicit Gatekeeper(zmq::context_t& context);

  zmq::socket_t& socket() { return socket_; }
  void answer_waiting(const std::optional<CurveOptions>& curve);

 private:
  zmq::socket_t socket_;
  std::chrono::steady_clock::time_point quiet_until_;  // a refused client may try again without end
};

}  // namespace spotter::daemon
