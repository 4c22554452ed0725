#include "daemon/page/page.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "daemon/page/layer_timer.h"
#include "daemon/page/viewfinder.h"
#include "web_files.h"

namespace spotter::daemon {
namespace {

constexpr std::array<std::string_view, 7> kPageCommands{
    "status", "audit", "disagreements", "disagreement", "versions", "recalibrate", "rollback"};
constexpr std::chrono::milliseconds kAnswerPoll{20};
constexpr const char* kJsonType = "application/json";

// No markup from a string, nothing from another server, and no frame around the page to trick a click.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

HttpResponse web_file(std::string_view name, std::string_view content) {
  const char* type = name.ends_with(".js")    ? "text/javascript"
                     : name.ends_with(".css") ? "text/css"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/html";
  return {.content_type = fmt::format("{}; charset=utf-8", type),
          .body = std::string(content),
          .headers = {{"Content-Security-Policy", kPolicy}, {"Cross-Origin-Opener-Policy", "same-origin"}}};
}

// A browser lets another site add a header only after a preflight, which the server never approves.
bool comes_from_the_page(const HttpRequest& request) {
  const auto site = request.headers.find("sec-fetch-site");
  return request.headers.contains("x-spotter-page") &&
         (site == request.headers.end() || site->second == "same-origin");
}

class Page final : public Extension {
 public:
  explicit Page(Host& host) : host_(host) {}

  void add_routes(Routes& routes) override {
    for (const auto& file : kWebFiles) {
      const std::string path = file.first == "index.html" ? "/" : fmt::format("/page/{}", file.first);
      routes[path] = {[&file](const HttpRequest&) { return web_file(file.first, file.second); }};
    }
    routes["/page/command"] = guarded(&Page::command);
    routes["/page/frame"] = guarded(&Page::frame);
    routes["/page/profile"] = guarded(&Page::profile);
  }

  void attach(const std::shared_ptr<Stream>& stream) override {
    stream->add_observer(viewfinders_[stream->name()] = std::make_shared<Viewfinder>());
  }
  void detach(const std::shared_ptr<Stream>& stream) override { viewfinders_.erase(stream->name()); }

  void tick() override {
    for (const auto& entry : viewfinders_) entry.second->let_go_if_unwatched();
  }

  void add_metrics(Metrics& metrics) override {
    metrics.counter("page_pictures_total", "Live pictures encoded for the page.", {}, pictures_);
  }

 private:
  Route guarded(HttpResponse (Page::*answer)(const Json&)) {
    return {[this, answer](const HttpRequest& request) {
              if (!comes_from_the_page(request))
                return HttpResponse{403, "text/plain", "Only the page may ask.\n"};
              return (this->*answer)(parse_json(request.body));
            },
            Route::Kind::post};
  }

  HttpResponse command(const Json& request) {
    for (const auto& [key, value] : ValueReader(request).entries()) {
      if (key == "command") value.choice(kPageCommands);
    }
    const std::shared_ptr<Call> call = host_.dispatch(request.dump());
    if (auto answer = call->answer()) return {.content_type = kJsonType, .body = std::move(*answer)};
    return {.content_type = kJsonType, .more = [call](std::string& chunk) {
              if (call.use_count() == 1) call->refuse("the command was interrupted; try again");
              chunk = call->answer().value_or("");
              if (chunk.empty()) std::this_thread::sleep_for(kAnswerPoll);
              return chunk.empty();
            }};
  }

  HttpResponse frame(const Json& request) {
    std::shared_ptr<Stream> stream;
    std::int64_t shown = -1;
    int side = 0;
    ValueReader(request).object([&](ObjectReader& keys) {
      stream = host_.stream(keys.require("stream").text());
      shown = keys.integer("shown", -1, -1, INT64_MAX);
      side = keys.integer("side", 640, 16, 1920);
    });
    const auto snapshot = viewfinders_.at(stream->name())->look();
    if (!snapshot || snapshot->seq == shown) return {.status = 204};
    ++pictures_;
    return {.content_type = "application/octet-stream",
            .more = [snapshot, side, scene = stream->config().path.scene](std::string& chunk) {
              chunk = encode_snapshot(*snapshot, scene, side);
              return false;
            }};
  }

  HttpResponse profile(const Json& request) {
    std::shared_ptr<LayerTimer> timer;
    ValueReader(request).object([&](ObjectReader& keys) {
      timer = std::make_shared<LayerTimer>(host_.stream(keys.require("stream").text())->network()->model());
    });
    return {.content_type = kJsonType, .more = [timer](std::string& chunk) {
              if (timer->run_once()) chunk = format_json(timer->report());
              return chunk.empty();
            }};
  }

  Host& host_;
  std::map<std::string, std::shared_ptr<Viewfinder>> viewfinders_;
  std::int64_t pictures_ = 0;
};

}  // namespace

std::unique_ptr<Extension> make_page(Host& host) {
  const std::optional<HttpOptions>& http = host.config().http;
  return http && http->page ? std::make_unique<Page>(host) : nullptr;
}

}  // namespace spotter::daemon
