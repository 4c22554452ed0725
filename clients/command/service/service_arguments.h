#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "clients/command/command.h"
#include "clients/cpp/spotter/subscriber.h"
#include "common/json/json_file.h"

namespace spotter::clients {

// How a subcommand finds the service: --config, or --endpoint with --key and --server-key.
class ServiceArguments {
 public:
  void declare(Options& options);

  // Sends {"command": NAME, ...} to the one daemon and returns its result. It waits for as long as the daemon
  // shows signs of life, prints its progress on standard error, and throws its refusal.
  Json call(const Json& request) const;

  // For the commands that take several daemons.
  std::vector<Address> publishers() const;
  std::vector<Address> controls() const;

 private:
  std::vector<Address> addresses(Address (*from_config)(const std::filesystem::path&)) const;

  std::vector<std::filesystem::path> configs_;
  std::vector<std::string> endpoints_;
  std::filesystem::path key_;
  std::string server_key_;
};

}  // namespace spotter::clients
