#include "daemon/config/output_options.h"

#include <algorithm>
#include <array>

#include "common/error.h"
#include "common/json/secret.h"

namespace spotter::daemon {
namespace {

constexpr size_t kMinTokenLength = 16;
constexpr std::array<std::string_view, 3> kMqttLabelsNames{"all", "found", "none"};

HostPort read_host_port(const ValueReader& value) {
  const std::string text = value.text();
  if (text.find_first_of("/@") != std::string::npos) value.refuse("give HOST:PORT alone, not a URL");
  return in_context(value.place(), [&] { return parse_host_port(text); });
}

}  // namespace

HttpOptions read_http_options(ObjectReader& object) {
  HttpOptions options;
  if (const auto listen = object.find("listen")) options.listen = read_host_port(*listen);
  options.page = object.boolean("page", options.page);
  options.token = read_secret(object, "token");
  if (options.token.empty() ? !options.listen.loopback() : options.token.size() < kMinTokenLength) {
    object.self().refuse(fmt::format(
        "{}give a \"token_file\" with at least {} characters",
        options.token.empty() ? "this address can be reached from other machines; " : "the token is short; ",
        kMinTokenLength));
  }
  return options;
}

MqttOptions read_mqtt_options(ObjectReader& object) {
  MqttOptions options;
  options.broker = read_host_port(object.require("broker", "give HOST:PORT"));
  options.prefix = object.text("prefix", options.prefix);
  const auto special = [](unsigned char c) { return c < ' ' || c == '+' || c == '#' || c == '$'; };
  if (std::ranges::any_of(options.prefix, special) || options.prefix.ends_with('/')) {
    object.require("prefix").refuse("must not hold '+', '#' or '$', nor end in '/'");
  }
  options.user = object.text("user");
  options.password = read_secret(object, "password");
  if (!options.password.empty()) object.require("user", "a password needs one");
  options.ca_file = object.file("ca_file");
  options.labels = object.choice("labels", options.labels, kMqttLabelsNames);
  options.qos = object.integer("qos", options.qos, 0, 1);
  options.queue = object.integer("queue", options.queue, 1, 1'000'000);
  return options;
}

}  // namespace spotter::daemon
