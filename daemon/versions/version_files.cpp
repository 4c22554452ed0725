#include "daemon/versions/version_files.h"

#include <nlohmann/json.hpp>

#include "calibration/quantizer/quantize.h"
#include "common/error.h"
#include "common/files.h"
#include "daemon/versions/ledger.h"

namespace spotter::daemon {

void VersionFiles::write(const pipeline::Network& network, const std::string& onnx,
                         const Json& report) const {
  pipeline::Card card = network.card();
  card.file = folder_ / (network.version() + ".json");
  card.onnx = folder_ / (network.version() + ".onnx");
  // What lies outside this folder may move, and is taken from the configured card when loading.
  card.reference = card.script = card.labels_file = "";
  std::filesystem::create_directories(folder_);
  calibration::write_model(card, onnx);
  write_file_atomically(folder_ / (network.version() + ".report.json"), format_json(report));
}

NetworkPtr VersionFiles::load(const std::string& version, const NetworkPtr& configured) const {
  if (version == configured->version()) return configured;
  const pipeline::Card& original = configured->card();
  pipeline::Card card = pipeline::read_card(folder_ / (version + ".json"));
  card.name = configured->name();
  card.reference = original.reference.empty() ? original.file : original.reference;
  card.script = original.script;
  card.labels_file = original.labels_file;
  auto network = std::make_shared<const pipeline::Network>(card);
  if (network->version() != version)
    fail("{} or its card has changed since it was written", card.onnx.string());
  return network;
}

Json VersionFiles::report(const std::string& version) const {
  const auto file = folder_ / (version + ".report.json");
  return std::filesystem::exists(file) ? read_json_file(file) : Json();
}

void VersionFiles::remove_all_but(const std::set<std::string>& versions) const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::string name = entry.path().filename();
    const std::string version = name.substr(0, name.find('.'));
    const bool unused = is_version(version) ? !versions.contains(version) : name.ends_with(".draft");
    if (unused) std::filesystem::remove(entry, ignored);
  }
}

}  // namespace spotter::daemon
