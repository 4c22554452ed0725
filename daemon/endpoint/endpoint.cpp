#include "daemon/endpoint/endpoint.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <charconv>

#include "common/descriptor.h"
#include "common/error.h"

namespace spotter::daemon {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

std::filesystem::path folder_of(const std::filesystem::path& config_file) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(config_file).parent_path());
}

Endpoint read_endpoint(const ValueReader& value, const std::filesystem::path& folder) {
  const std::string text = value.text();
  return in_context(value.place(), [&] { return parse_endpoint(text, folder); });
}

void check_length(const Endpoint& endpoint) {
  if (endpoint.file.native().size() <= kMaxSocketPath) return;
  fail(
      "the socket {} has a path of over {} bytes, the system's limit; choose an ipc:// path in a shorter "
      "folder",
      endpoint.file.string(), kMaxSocketPath);
}

}  // namespace

bool HostPort::loopback() const {
  in_addr ipv4{};
  return host == "::1" || (::inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

HostPort parse_host_port(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::string_view digits = text.substr(colon + 1);
  int port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (colon == 0 || colon == text.npos || end != digits.end() || port < 1 || port > 65535) {
    fail("\"{:.60}\" is not HOST:PORT, such as 127.0.0.1:5555", text);
  }
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {std::string(host == "localhost" ? "127.0.0.1" : host == "*" ? "0.0.0.0" : host), port};
}

std::string Endpoint::address() const {
  if (!is_tcp()) return "ipc://" + file.string();
  return fmt::format("tcp://{}:{}", tcp.is_ipv6() ? '[' + tcp.host + ']' : tcp.host, tcp.port);
}

Endpoint parse_endpoint(std::string_view text, const std::filesystem::path& folder) {
  if (text.starts_with("tcp://")) return {.tcp = parse_host_port(text.substr(6))};
  if (!text.starts_with("ipc://") || text.ends_with('/')) {
    fail("\"{:.60}\" is neither ipc://FILE nor tcp://HOST:PORT", text);
  }
  const std::string_view path = text.substr(6);
  if (path.starts_with('@') || path == "*") {
    fail("\"{:.60}\" has no file whose permissions could protect it; give a path", text);
  }
  Endpoint endpoint{.file = (folder / path).lexically_normal()};
  check_length(endpoint);
  return endpoint;
}

int knock(const std::filesystem::path& socket_file) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_file.native().copy(address.sun_path, kMaxSocketPath);
  const Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int result = ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  return result == 0 || errno == EAGAIN ? 0 : errno;
}

Places default_places(const std::filesystem::path& config_file) {
  const std::filesystem::path installed_folder = std::filesystem::path(kInstalledConfig).parent_path();
  const bool installed = std::filesystem::absolute(config_file).parent_path() == installed_folder;
  const std::filesystem::path sockets = installed ? kInstalledSocketFolder : folder_of(config_file) / "run";
  return {.state_dir = installed ? kInstalledStateFolder : folder_of(config_file) / "state",
          .publish = {{.file = sockets / "labels"}},
          .control = {.file = sockets / "control"}};
}

Places read_places(ObjectReader& root, const std::filesystem::path& config_file) {
  const auto folder = folder_of(config_file);
  Places places = default_places(config_file);
  if (const auto value = root.find("state_dir")) places.state_dir = value->file();
  if (const auto value = root.find("control")) places.control = read_endpoint(*value, folder);
  if (const auto value = root.find("publish")) {
    places.publish.clear();
    for (const ValueReader& item : value->is_list() ? value->list(1, 8) : std::vector{*value}) {
      places.publish.push_back(read_endpoint(item, folder));
    }
  }
  std::stable_partition(places.publish.begin(), places.publish.end(),
                        [](const Endpoint& endpoint) { return !endpoint.is_tcp(); });
  check_length(places.control);
  for (const Endpoint& endpoint : places.publish) {
    check_length(endpoint);
    if (endpoint == places.control || std::ranges::count(places.publish, endpoint) > 1) {
      fail("{} is named twice; give publish and control endpoints of their own", endpoint.address());
    }
  }
  return places;
}

}  // namespace spotter::daemon
