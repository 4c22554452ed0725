#pragma once

#include <memory>

#include "daemon/config/output_options.h"
#include "daemon/extension/extension.h"

namespace spotter::daemon {

// Serves the routes to those who may see them. Its threads pass each request to the service's thread.
class HttpServer {
 public:
  // Listens at once. The routes stay as they are for as long as it lives.
  HttpServer(const HttpOptions& options, const Routes& routes, Host& host);
  // Waits for the connections to end.
  ~HttpServer();

  void stop_listening();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace spotter::daemon
