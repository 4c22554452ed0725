#include "daemon/service/loader.h"

namespace spotter::daemon {

NetworkPtr Loader::network(const std::filesystem::path& card) {
  NetworkPtr& known = networks_[card];
  if (!known) known = models_.share(pipeline::load_network(card));
  return known;
}

StreamSetup Loader::load(const StreamConfig& config, const Stream* running) {
  try {
    StreamSetup setup{.config = config};
    const bool same_source = running != nullptr && running->config().source == config.source &&
                             running->status().state != StreamState::failed;
    // A camera that is unplugged just now must not block the reload of the others.
    if (!same_source) pipeline::check_source(config.source);
    setup.configured = network(config.model);
    const bool same_model = running != nullptr && running->configured_network() == setup.configured;
    if (!same_model || running->config().path != config.path) {
      setup.path = std::make_shared<pipeline::LabelPath>(*setup.configured, config.path);
    }
    if (!same_model) setup.model = models_.serve(choose_(config, setup.configured));
    return setup;
  } catch (const std::exception& error) {
    return {.config = config, .failure = error.what()};
  }
}

}  // namespace spotter::daemon
