#pragma once

#include <functional>
#include <map>

#include "daemon/service/roster.h"

namespace spotter::daemon {

// Does the slow part of a start or a reload, and touches no running stream. It reads each card once.
class Loader {
 public:
  using ChooseModel = std::function<NetworkPtr(const StreamConfig&, NetworkPtr configured)>;

  Loader(Models& models, ChooseModel choose) : models_(models), choose_(std::move(choose)) {}

  // The stream's setup, and then one for each of its stages. What is wrong comes back in the first one's
  // `failure`.
  std::vector<StreamSetup> load(const StreamConfig& config, const Streams& running);

 private:
  StreamSetup set_up(const StreamConfig& config, const Stream* running);
  NetworkPtr network(const std::filesystem::path& card);

  Models& models_;
  ChooseModel choose_;
  std::map<std::filesystem::path, NetworkPtr> networks_;
};

}  // namespace spotter::daemon
