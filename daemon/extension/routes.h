#pragma once

#include <functional>
#include <map>
#include <string>

namespace spotter::daemon {

struct HttpRequest {
  std::string path;  // decoded
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
  // For a slow or endless body, in place of `body`. It is called again and again on the connection's own
  // thread, until it returns false or the client leaves, and what it appends is sent. Return within 0.2 s,
  // with nothing if need be. It is not called once extensions are being destroyed.
  std::function<bool(std::string& chunk)> more;
};

struct Route {
  enum class Kind {
    get,
    post,
    open_get,  // needs no token, so it may show nothing but the program's own files
  };

  // Runs on the service's thread and must be quick. An Error that it throws becomes status 400.
  std::function<HttpResponse(const HttpRequest&)> handler;
  Kind kind = Kind::get;
};

// The pages of the HTTP server, by their exact path.
using Routes = std::map<std::string, Route>;

}  // namespace spotter::daemon
