#include "daemon/config/config.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"
#include "pipeline/options/stream_options.h"

namespace spotter::daemon {
namespace {

constexpr size_t kMaxStreams = 10'000;
constexpr size_t kMaxNameLength = 64;

// A name becomes a folder, a topic and a metric's label, so it holds nothing that has a meaning in those.
std::string read_name(const ValueReader& value) {
  std::string name = value.text();
  const auto letter = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0; };
  const auto allowed = [&](char c) { return letter(c) || c == '-' || c == '_' || c == '.' || c == ' '; };
  if (name.size() > kMaxNameLength || !letter(name.front()) || name.back() == ' ' ||
      !std::ranges::all_of(name, allowed)) {
    value.refuse(
        fmt::format("a name has up to {} bytes of letters, digits, spaces, '-', '_' and '.', and starts with "
                    "a letter or digit",
                    kMaxNameLength));
  }
  return name;
}

double read_wait(const ValueReader& value) {
  if (value.is_number()) return value.number(0, 86'400);
  return value.boolean() ? std::numeric_limits<double>::infinity() : 0;
}

StreamConfig read_stream(ObjectReader& object) {
  StreamConfig stream;
  stream.name = read_name(object.require("name", "give each stream a name of its own"));
  stream.model = object.require("model", "name a model card").file();
  stream.source = pipeline::read_source_options(object);
  stream.path = pipeline::read_path_options(object);
  if (const auto wait = object.find("wait_for_subscriber")) stream.wait_for_subscriber_s = read_wait(*wait);
  stream.audit = object.boolean("audit", true);
  object.object("capture",
                [&](ObjectReader& plan) { stream.capture = calibration::read_capture_plan(plan); });
  object.object("recalibrate", [&](ObjectReader& keys) { stream.recalibrate.read(keys); });
  return stream;
}

void read_streams(const ValueReader& list, Config& config) {
  std::set<std::string> names;
  for (const ValueReader& item : list.list(0, kMaxStreams)) {
    item.object([&](ObjectReader& object) {
      StreamConfig stream = read_stream(object);
      if (!names.insert(stream.name).second) {
        item.refuse(fmt::format("another stream is named \"{}\" too; rename one", stream.name));
      }
      if (config.shard.holds(stream.name)) config.streams.push_back(std::move(stream));
    });
  }
}

// The list may be a file of its own, which several daemons share.
void read_streams_or_their_file(const ValueReader& value, Config& config) {
  if (!value.is_text()) return read_streams(value, config);
  config.streams_file = value.file();
  const Json list = read_json_file(config.streams_file);
  in_context(config.streams_file.string(),
             [&] { read_streams(ValueReader(list, config.streams_file.parent_path(), "streams"), config); });
}

// A key is checked when its client connects, so only a restart shuts out one that is connected.
void check_no_key_removed(const std::vector<std::string>& before, const std::vector<std::string>& after,
                          const Config& next) {
  for (const std::string& key : before) {
    if (std::ranges::find(after, key) != after.end()) continue;
    fail("{}: removing the key {} needs a restart, which ends its connections", next.file.string(), key);
  }
}

void check_protected(const Endpoint& endpoint, const Config& config) {
  if (!endpoint.reaches_beyond_this_machine() || config.curve) return;
  fail(
      "{} can be reached from other machines; add \"curve\" with a key from `spotter keygen` and the "
      "clients' "
      "\"allowed_keys\", or listen on 127.0.0.1",
      endpoint.address());
}

}  // namespace

Config read_config(const std::filesystem::path& file, Shard shard) {
  Config config{.file = std::filesystem::absolute(file), .shard = shard};
  read_object_file(file, [&](ObjectReader& root) {
    root.find("$schema");  // for editors
    config.places = read_places(root, config.file);
    config.curve = read_curve_options(root, config.file.parent_path());
    config.workers = root.integer("workers", config.workers, 1, 1024);
    config.subscriber_queue = root.integer("subscriber_queue", config.subscriber_queue, 10, 10'000'000);
    config.heartbeat_s = root.number("heartbeat_s", config.heartbeat_s, 0.1, 3600);
    if (const auto audit = root.find("audit")) config.audit = calibration::read_audit_options(*audit);
    root.object("http", [&](ObjectReader& http) { config.http = read_http_options(http); });
    root.object("mqtt", [&](ObjectReader& mqtt) { config.mqtt = read_mqtt_options(mqtt); });
    read_streams_or_their_file(root.require("streams", "list them, each with a name, a source and a model"),
                               config);
  });
  in_context(file.string(), [&] {
    check_protected(config.places.control, config);
    for (const Endpoint& endpoint : config.places.publish) check_protected(endpoint, config);
  });
  return config;
}

void check_reloadable(const Config& running, const Config& next) {
  const auto keep = [&](const char* key, const auto& before, const auto& after) {
    if (before != after) fail("{}: a change of \"{}\" needs a restart", next.file.string(), key);
  };
  const auto own_key = [](const Config& config) { return config.curve ? config.curve->own : KeyPair(); };
  keep("state_dir", running.places.state_dir, next.places.state_dir);
  keep("publish", running.places.publish, next.places.publish);
  keep("control", running.places.control, next.places.control);
  keep("workers", running.workers, next.workers);
  keep("subscriber_queue", running.subscriber_queue, next.subscriber_queue);
  keep("http", running.http, next.http);
  keep("mqtt", running.mqtt, next.mqtt);
  keep("curve.secret_key", own_key(running), own_key(next));
  if (!running.curve || !next.curve) return;
  check_no_key_removed(running.curve->allowed_keys, next.curve->allowed_keys, next);
  check_no_key_removed(running.curve->control_keys, next.curve->control_keys, next);
}

}  // namespace spotter::daemon
