#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "common/json/json_file.h"
#include "daemon/streams/models.h"

namespace spotter::daemon {

// The recalibrated models in the state folder: for each version a card, its ONNX file and a report.
// A version counts only once the ledger names it, so one that was left half written does no harm.
class VersionFiles {
 public:
  explicit VersionFiles(const std::filesystem::path& state_dir) : folder_(state_dir / "models") {}

  std::filesystem::path ledger() const { return folder_ / "streams.json"; }

  void write(const pipeline::Network& network, const std::string& onnx, const Json& report) const;
  // The configured model itself, if `version` is its own. Throws if the files are not what was written.
  NetworkPtr load(const std::string& version, const NetworkPtr& configured) const;
  // Null for a model that was not made here.
  Json report(const std::string& version) const;

  // Nothing may be writing a version meanwhile.
  void remove_all_but(const std::set<std::string>& versions) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace spotter::daemon
