#pragma once

#include <chrono>
#include <list>

#include "daemon/config/config.h"
#include "daemon/extension/commands.h"
#include "daemon/sockets/listener.h"

namespace spotter::daemon {

// Takes requests from REQ and DEALER sockets and sends their answers. One thread uses it.
class ControlSocket {
 public:
  ControlSocket(zmq::context_t& context, const Config& config);
  // Tells the clients that still wait.
  ~ControlSocket();

  zmq::socket_t& socket() { return socket_; }
  // Takes a waiting request, and sends the answers and the progress that are due.
  void serve(const Commands& commands);

 private:
  struct Pending {
    std::string client;
    std::shared_ptr<Call> call;
    bool wants_progress = false;
    std::chrono::steady_clock::time_point next_progress;
  };
  void take_request(const Commands& commands);
  bool attend(Pending& pending);
  bool send(const std::string& client, const std::string& text);

  zmq::socket_t socket_;
  Listener listener_;
  std::list<Pending> pending_;
};

}  // namespace spotter::daemon
