#pragma once

#include <zmq.hpp>

#include "clients/cpp/spotter/subscriber.h"

namespace spotter::clients {

// Where the daemon with this configuration takes commands. With no file, the installed service.
Address control_address(const std::filesystem::path& config_file = {});

// A socket that connects to a daemon, and finds out when it is shut out. ZeroMQ alone would try for ever.
class Connection {
 public:
  Connection(zmq::context_t& context, zmq::socket_type type, const Address& address);
  ~Connection();

  zmq::socket_t& socket() { return socket_; }
  const std::string& endpoint() const { return endpoint_; }

  // Throws if this user or this key may not connect.
  void check_admitted();
  // Throws if the endpoint is a socket file on which nobody listens.
  void check_listening() const;

 private:
  std::filesystem::path file_;
  std::string endpoint_;
  zmq::socket_t socket_;
  zmq::socket_t monitor_;
};

}  // namespace spotter::clients
