#include "clients/command/service/service_arguments.h"

#include <nlohmann/json.hpp>

#include "clients/command/output/output.h"
#include "clients/cpp/connection.h"
#include "clients/cpp/control.h"
#include "daemon/endpoint/keys.h"

namespace spotter::clients {

void ServiceArguments::declare(Options& options) {
  options.add("--config", configs_, "The daemon's configuration (default: the installed service)")
      .shown_as("FILE");
  options.add("--endpoint", endpoints_, "The daemon's socket, as tcp://HOST:PORT or ipc://FILE")
      .shown_as("ADDRESS");
  options.add("--key", key_, "With --endpoint: this client's secret key").shown_as("FILE.key");
  options.add("--server-key", server_key_, "With --endpoint: the daemon's public key").shown_as("FILE.pub");
}

Json ServiceArguments::call(const Json& request) const {
  const std::vector<Address> daemons = controls();
  if (daemons.size() > 1) throw UsageError("this command takes one daemon");
  return call_daemon(daemons[0], request,
                     [](const std::string& text) { fmt::print(stderr, "{}\n", printable(text)); });
}

std::vector<Address> ServiceArguments::publishers() const { return addresses(publisher_address); }
std::vector<Address> ServiceArguments::controls() const { return addresses(control_address); }

std::vector<Address> ServiceArguments::addresses(Address (*from_config)(const std::filesystem::path&)) const {
  if (key_.empty() != server_key_.empty() || (!key_.empty() && endpoints_.empty())) {
    throw UsageError("--key and --server-key go together, and with --endpoint");
  }
  std::vector<Address> result;
  result.reserve(configs_.size() + endpoints_.size());
  for (const std::filesystem::path& config : configs_) result.push_back(from_config(config));
  for (const std::string& endpoint : endpoints_) {
    Address& address = result.emplace_back(Address{endpoint});
    if (key_.empty()) continue;
    address.server_key = in_context("--server-key", [&] { return daemon::read_public_key(server_key_); });
    address.secret_key = daemon::read_key_pair(key_).secret_key;
  }
  if (result.empty()) result.push_back(from_config({}));
  return result;
}

}  // namespace spotter::clients
