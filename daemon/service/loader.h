#pragma once

#include <functional>
#include <map>

#include "daemon/streams/stream.h"

namespace spotter::daemon {

// Does the slow part of a start or a reload, and touches no running stream. It reads each card once.
class Loader {
 public:
  using ChooseModel = std::function<NetworkPtr(const StreamConfig&, NetworkPtr configured)>;

  Loader(Models& models, ChooseModel choose) : models_(models), choose_(std::move(choose)) {}

  // `running` is the stream of that name, or null. What is wrong comes back in the setup's `failure`.
  StreamSetup load(const StreamConfig& config, const Stream* running);

 private:
  NetworkPtr network(const std::filesystem::path& card);

  Models& models_;
  ChooseModel choose_;
  std::map<std::filesystem::path, NetworkPtr> networks_;
};

}  // namespace spotter::daemon
