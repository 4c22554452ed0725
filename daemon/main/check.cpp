#include "daemon/main/check.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "daemon/main/unit_access.h"
#include "daemon/mqtt/mqtt.h"
#include "daemon/service/loader.h"

namespace spotter::daemon {
namespace {

struct Verdict {
  size_t streams = 0;
  std::vector<std::string> errors;
  std::vector<std::string> unit_notes;
};

Verdict examine(const Config& config) {
  check_mqtt(config);
  Verdict verdict{.streams = config.streams.size()};
  Models models;
  Loader loader(models, [](const StreamConfig&, NetworkPtr configured) { return configured; });
  std::vector<pipeline::Card> cards;
  for (const StreamConfig& stream : config.streams) {
    for (const StreamSetup& setup : loader.load(stream, {})) {
      if (setup.configured) cards.push_back(setup.configured->card());
      if (!setup.failure.empty())
        verdict.errors.push_back(fmt::format("stream \"{}\": {}", stream.name, setup.failure));
    }
  }
  verdict.unit_notes = paths_beyond_unit(config, cards);
  return verdict;
}

}  // namespace

bool check_config(const std::filesystem::path& file, Shard shard, bool json) {
  Verdict verdict;
  try {
    verdict = examine(read_config(file, shard));
  } catch (const std::exception& error) {
    verdict.errors.emplace_back(error.what());
  }
  const bool good = verdict.errors.empty();
  for (const std::string& error : verdict.errors) fmt::print(stderr, "spotterd: {}\n", error);
  // They are no errors, since a drop-in may have opened the path, or the daemon may run without systemd.
  for (const std::string& note : verdict.unit_notes)
    fmt::print(stderr, "warning: under the systemd unit, {}\n", note);
  if (json) {
    fmt::print("{}", format_json({{"ok", good},
                                  {"streams", verdict.streams},
                                  {"errors", verdict.errors},
                                  {"unit_warnings", verdict.unit_notes}}));
  } else if (good) {
    fmt::print("{} is valid: {} stream{}\n", file.string(), verdict.streams, verdict.streams == 1 ? "" : "s");
  }
  return good;
}

}  // namespace spotter::daemon
