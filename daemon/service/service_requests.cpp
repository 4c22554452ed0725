// What the service answers on the control socket, over HTTP and to its extensions.
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/suggest.h"
#include "daemon/service/report.h"
#include "daemon/service/service.h"

namespace spotter::daemon {

void Service::add_own_requests() {
  commands_.add("status", {}, [this](ObjectReader&) { return status(); });
  commands_.add_late("reload", {},
                     [this](ObjectReader&, const auto& call) { reload_calls_.push_back(call); });
  routes_["/health"].handler = [this](const HttpRequest&) { return health(); };
  routes_["/status"].handler = [this](const HttpRequest&) {
    return HttpResponse{.content_type = "application/json", .body = format_json(status())};
  };
  routes_["/metrics"].handler = [this](const HttpRequest&) {
    return HttpResponse{.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics()};
  };
}

std::shared_ptr<Stream> Service::stream(const std::string& name) const {
  auto found = find_stream(streams(), name);
  if (!found) {
    std::vector<std::string> names;
    for (const auto& stream : streams()) names.push_back(stream->name());
    fail("there is no stream \"{:.64}\"{}", name, names.empty() ? "" : "; " + suggest(name, names));
  }
  if (!found->network()) fail("the stream \"{}\" cannot run: {}", name, found->status().reason);
  return found;
}

Json Service::status() {
  const int workers = scheduler_.pool().size();
  Json result = {{"schema", wire::kSchema},
                 {"run", broadcast_.run()},
                 {"version", SPOTTER_VERSION},
                 {"pid", ::getpid()},
                 {"uptime_s", static_cast<std::int64_t>(seconds(Clock::now() - started_))},
                 {"healthy", supervision_.healthy()},
                 {"shard", fmt::format("{}/{}", config_.shard.index, config_.shard.count)},
                 {"workers", workers},
                 {"reloads", reloads_},
                 {"reload_error", reload_error_},
                 {"load", describe_load(meter_.load(workers))},
                 {"streams", Json::array()}};
  for (const auto& stream : streams()) {
    Json entry = describe_stream(*stream, meter_.rates(stream->name()));
    if (stream->network())
      extensions_.each([&](Extension& extension) { extension.describe(*stream, entry); });
    result["streams"].push_back(std::move(entry));
  }
  extensions_.each([&](Extension& extension) { extension.describe_service(result); });
  return result;
}

std::string Service::metrics() {
  Metrics metrics;
  metrics.gauge("healthy", "Whether the workers make progress.", {}, supervision_.healthy());
  metrics.gauge("reload_rejected", "Whether the last reload was rejected.", {}, !reload_error_.empty());
  add_process_metrics(metrics, meter_.load(scheduler_.pool().size()));
  for (const auto& stream : streams()) add_stream_metrics(metrics, *stream, meter_.rates(stream->name()));
  extensions_.each([&](Extension& extension) { extension.add_metrics(metrics); });
  return metrics.text();
}

// A dead camera is listed but is no ill health: restarting the daemon would not cure it.
HttpResponse Service::health() {
  const bool healthy = supervision_.healthy();
  Json result = {{"healthy", healthy}, {"streams", Json::object()}};
  for (const auto& stream : streams()) result["streams"][stream->name()] = to_string(stream->status().state);
  return {.status = healthy ? 200 : 503, .content_type = "application/json", .body = format_json(result)};
}

std::shared_ptr<Call> Service::dispatch(std::string_view request) {
  auto call = std::make_shared<Call>();
  commands_.dispatch(request, call);
  return call;
}

std::filesystem::path Service::stream_folder(const std::string& name) const {
  std::string folder = name;
  std::ranges::replace(folder, '/', '+');  // a stage's folder lies beside its stream's
  return state_dir_ / "streams" / folder;
}

}  // namespace spotter::daemon
