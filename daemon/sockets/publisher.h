#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/config/config.h"
#include "daemon/sockets/listener.h"

namespace spotter::daemon {

// The socket for labels, events and heartbeats. Each subscriber has a bounded queue of its own, so one that
// stalls loses its own messages and delays nobody. Any thread may call any function.
class Publisher {
 public:
  Publisher(zmq::context_t& context, const Config& config);

  void send(std::string_view topic, std::string_view json);

  // Call it regularly: it is also when the socket frees what departed subscribers left.
  void read_subscriptions();
  bool has_subscriber(std::string_view topic);

 private:
  std::mutex mutex_;  // guards socket_ and subscriptions_
  zmq::socket_t socket_;
  std::set<std::string, std::less<>> subscriptions_;
  std::vector<Listener> listeners_;
};

}  // namespace spotter::daemon
