#pragma once

#include <filesystem>
#include <string>

#include "common/json/object_reader.h"
#include "daemon/endpoint/endpoint.h"

namespace spotter::daemon {

struct HttpOptions {
  HostPort listen{"127.0.0.1", 9477};
  std::string token;
  bool page = true;

  bool operator==(const HttpOptions&) const = default;
};

struct MqttOptions {
  // Which label messages are passed on. Events and heartbeats always are.
  enum class Labels { all, found, none };

  HostPort broker;
  std::string prefix = "spotter";
  std::string user;
  std::string password;
  std::filesystem::path ca_file;  // turns TLS on
  Labels labels = Labels::all;
  int qos = 0;
  int queue = 1000;

  bool operator==(const MqttOptions&) const = default;
};

HttpOptions read_http_options(ObjectReader& object);
MqttOptions read_mqtt_options(ObjectReader& object);

}  // namespace spotter::daemon
