#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/object_reader.h"

namespace spotter::daemon {

inline constexpr const char* kInstalledConfig = "/etc/spotter/config.json";
inline constexpr const char* kInstalledSocketFolder = "/run/spotter";
inline constexpr const char* kInstalledStateFolder = "/var/lib/spotter";

struct HostPort {
  std::string host;  // an IPv6 address has no brackets
  int port = 0;

  bool is_ipv6() const { return host.find(':') != std::string::npos; }
  bool loopback() const;
  bool operator==(const HostPort&) const = default;
};

// From "127.0.0.1:5555" or "[::1]:5555". "localhost" becomes 127.0.0.1, and "*" becomes 0.0.0.0.
HostPort parse_host_port(std::string_view text);

// Where a ZeroMQ socket listens: a socket file, or else a TCP port.
struct Endpoint {
  std::filesystem::path file;
  HostPort tcp;

  bool is_tcp() const { return file.empty(); }
  bool reaches_beyond_this_machine() const { return is_tcp() && !tcp.loopback(); }
  std::string address() const;
  bool operator==(const Endpoint&) const = default;
};

// From "ipc://PATH" or "tcp://HOST:PORT". A relative path starts at `folder`.
Endpoint parse_endpoint(std::string_view text, const std::filesystem::path& folder);

// Connects to a socket file and hangs up. Gives 0 if somebody listens there, and otherwise the errno.
int knock(const std::filesystem::path& socket_file);

// The keys of a configuration that clients read too, to find the daemon.
struct Places {
  std::filesystem::path state_dir;
  std::vector<Endpoint> publish;  // socket files come first
  Endpoint control;

  bool operator==(const Places&) const = default;
};

// Those of the installed service if `config_file` lies in its folder, and otherwise beside the file.
Places default_places(const std::filesystem::path& config_file);
Places read_places(ObjectReader& root, const std::filesystem::path& config_file);

}  // namespace spotter::daemon
