#include "daemon/http/http_server.h"

#include <future>

#include "common/descriptor.h"
#include "common/error.h"
#include "daemon/http/access.h"
#include "daemon/http/bounded_server.h"

namespace spotter::daemon {
namespace {

constexpr int kThreads = 12;
// Endless bodies each hold a thread, and must leave some for the health check and the metrics.
constexpr int kMostLongBodies = 8;
constexpr size_t kMaxBodyBytes = 64 << 10;
constexpr size_t kMaxHeaderBytes = 32 << 10;
constexpr time_t kSocketPatienceS = 1;
constexpr std::chrono::seconds kServicePatience{10};

HttpResponse refusal(int status, const std::string& text) { return {.status = status, .body = text + '\n'}; }

HttpRequest plain_request(const httplib::Request& request) {
  HttpRequest result{
      .path = request.path, .query = {request.params.begin(), request.params.end()}, .body = request.body};
  for (auto [name, value] :
       std::vector<std::pair<std::string, std::string>>(request.headers.begin(), request.headers.end())) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    result.headers.emplace(std::move(name), std::move(value));
  }
  return result;
}

}  // namespace

class HttpServer::Engine {
 public:
  Engine(const HttpOptions& options, const Routes& routes, Host& host)
      : token_(options.token), routes_(routes), host_(host) {
    limit_connections();
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      using Result = httplib::Server::HandlerResponse;
      std::optional<HttpResponse> refused = screen(request);
      if (refused) send(std::move(*refused), response);
      return refused ? Result::Handled : Result::Unhandled;
    });
    const auto answer = [this](const httplib::Request& request, httplib::Response& response) {
      send(ask_service(request), response);
    };
    server_.Get(".*", answer).Post(".*", answer);
    if (!server_.bind_to_port(options.listen.host, options.listen.port)) {
      fail("cannot listen on {}:{}: {}; choose another http.listen", options.listen.host, options.listen.port,
           system_message());
    }
    listening_ = std::async(std::launch::async, [this] { server_.listen_after_bind(); });
  }

  // httplib ignores a stop that comes before its thread has begun to listen.
  void stop() {
    if (stopping_.exchange(true)) return;
    while (!server_.is_running() &&
           listening_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
    server_.stop();
  }

 private:
  void limit_connections() {
    server_.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    // The default adds SO_REUSEPORT, with which a second daemon would get half of the requests.
    server_.set_socket_options([](int socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server_.set_read_timeout(kSocketPatienceS)
        .set_write_timeout(kSocketPatienceS)
        .set_payload_max_length(kMaxBodyBytes);
  }

  // Runs before the body is read.
  std::optional<HttpResponse> screen(const httplib::Request& request) const {
    const auto route = routes_.find(request.path);
    const bool open = route != routes_.end() && route->second.kind == Route::Kind::open_get;
    if (token_.empty() && !names_loopback(request.get_header_value("Host"))) {
      return refusal(403, "Ask for localhost or 127.0.0.1, or configure http.token_file.");
    }
    if (!token_.empty() && !open && !presents_token(request.get_header_value("Authorization"), token_)) {
      HttpResponse response = refusal(401, "Send the header \"Authorization: Bearer TOKEN\".");
      response.headers["WWW-Authenticate"] = "Basic realm=\"Spotter\"";
      return response;
    }
    if (route == routes_.end()) return refusal(404, "Try /health, /metrics or /status.");
    const bool post = route->second.kind == Route::Kind::post;
    if (post ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
      return refusal(405, post ? "Use POST." : "Use GET.");
    }
    // httplib applies its limit to neither of these.
    if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
        (post && !request.has_header("Content-Length"))) {
      return refusal(411, "Send the body as it is, with its length.");
    }
    return std::nullopt;
  }

  HttpResponse ask_service(const httplib::Request& request) {
    auto task = std::make_shared<std::packaged_task<HttpResponse()>>(
        [&route = routes_.at(request.path), plain = plain_request(request)] { return route.handler(plain); });
    std::future<HttpResponse> answer = task->get_future();
    host_.post([task = std::move(task)] { (*task)(); });
    if (answer.wait_for(kServicePatience) != std::future_status::ready)
      return refusal(503, "spotterd is busy.");
    try {
      return answer.get();
    } catch (const std::future_error&) {
      return refusal(503, "spotterd is stopping.");
    } catch (const Error& error) {
      return refusal(400, error.what());
    } catch (const std::exception& error) {
      return refusal(500, error.what());
    }
  }

  void send(HttpResponse answer, httplib::Response& response) {
    if (answer.more && ++long_bodies_ > kMostLongBodies) {
      --long_bodies_;
      answer = refusal(503, "Too many viewers.");
    }
    response.status = answer.status;
    answer.headers.insert({{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
    for (const auto& [name, value] : answer.headers) response.set_header(name, value);
    if (!answer.more) return response.set_content(answer.body, answer.content_type);
    response.set_chunked_content_provider(
        answer.content_type,
        [this, more = std::move(answer.more)](size_t, httplib::DataSink& sink) {
          return send_more(more, sink);
        },
        [this](bool) { --long_bodies_; });
  }

  bool send_more(const std::function<bool(std::string&)>& more, httplib::DataSink& sink) const {
    if (stopping_ || !sink.is_writable()) return false;
    std::string chunk;
    bool goes_on = false;
    log_failure([&] { goes_on = more(chunk); });
    if (!chunk.empty() && !sink.write(chunk.data(), chunk.size())) return false;
    if (!goes_on) sink.done();
    return true;
  }

  const std::string token_;
  const Routes& routes_;
  Host& host_;
  std::atomic<int> long_bodies_{0};
  std::atomic<bool> stopping_{false};
  BoundedServer server_{kMaxBodyBytes + kMaxHeaderBytes};
  std::future<void> listening_;  // last, since its end waits for the threads
};

HttpServer::HttpServer(const HttpOptions& options, const Routes& routes, Host& host)
    : engine_(std::make_unique<Engine>(options, routes, host)) {}

HttpServer::~HttpServer() { engine_->stop(); }

void HttpServer::stop_listening() { engine_->stop(); }

}  // namespace spotter::daemon
