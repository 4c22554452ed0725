#include "daemon/service/loader.h"

#include "calibration/evaluation/reference.h"

#include "common/error.h"

namespace spotter::daemon {
namespace {

std::string stage_name(const StreamConfig& stream, const pipeline::StageOptions& stage) {
  return stream.name + "/" + stage.name;
}

// It shares the stream's keys for the audit, the capture and recalibration.
StreamConfig stage_config(const StreamConfig& stream, const pipeline::StageOptions& stage) {
  StreamConfig config = stream;
  config.name = stage_name(stream, stage);
  config.model = stage.model;
  config.path = {.thresholds = stage.thresholds};
  config.is_stage = true;
  return config;
}

}  // namespace

NetworkPtr Loader::network(const std::filesystem::path& card) {
  NetworkPtr& known = networks_[card];
  if (known) return known;
  const NetworkPtr loaded = pipeline::load_network(card);
  // A reference that is missing leaves the stream unaudited, but one that reads pictures differently shows
  // that one of the two cards is wrong.
  if (const auto& reference = loaded->card().reference; exists(reference)) {
    calibration::check_against_reference(loaded->card(), pipeline::read_card(reference));
  }
  known = models_.share(loaded);
  return known;
}

std::vector<StreamSetup> Loader::load(const StreamConfig& config, const Streams& running) {
  try {
    std::vector<StreamSetup> setups{set_up(config, find_stream(running, config.name).get())};
    for (const pipeline::StageOptions& stage : config.path.stages) {
      const StreamConfig own = stage_config(config, stage);
      in_context(fmt::format("stage \"{}\"", stage.name),
                 [&] { setups.push_back(set_up(own, find_stream(running, own.name).get())); });
    }
    return setups;
  } catch (const std::exception& error) {
    return {{.config = config, .failure = error.what()}};
  }
}

StreamSetup Loader::set_up(const StreamConfig& config, const Stream* running) {
  StreamSetup setup{.config = config};
  const bool works = running != nullptr && running->status().state != StreamState::failed;
  // A camera that is unplugged just now must not block the reload of the others.
  const bool same_source = works && running->config().source == config.source;
  if (!same_source && !config.is_stage) pipeline::check_source(config.source);
  setup.configured = network(config.model);
  if (config.is_stage) pipeline::check_stage_network(*setup.configured);
  const bool same_model = running != nullptr && running->configured_network() == setup.configured;
  if (!works || !same_model || running->config().path != config.path || !running->is_current()) {
    for (const pipeline::StageOptions& stage : config.path.stages) {
      setup.stages.emplace_back(std::make_shared<StageLink>())->name = stage_name(config, stage);
    }
    setup.path = std::make_shared<pipeline::LabelPath>(
        *setup.configured, config.path, pipeline::Stages(setup.stages.begin(), setup.stages.end()));
  }
  if (!same_model) setup.model = models_.serve(choose_(config, setup.configured));
  return setup;
}

}  // namespace spotter::daemon
