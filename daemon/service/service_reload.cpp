// How a configuration becomes running streams. A reload does all that can fail on a thread of its own, and
// only then changes anything.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "daemon/service/loader.h"
#include "daemon/service/service.h"
#include "daemon/service/signals.h"

namespace spotter::daemon {
namespace {

bool has_failed(const StreamSetup& setup) { return !setup.failure.empty(); }

// A stream that was broken before, and that the file leaves as it was, does not hold up changes to others.
void refuse_new_failures(const std::vector<StreamSetup>& setups, const Streams& running) {
  for (const StreamSetup& setup : setups) {
    if (!has_failed(setup)) continue;
    const auto stream = find_stream(running, setup.config.name);
    if (stream && stream->status().state == StreamState::failed && stream->config() == setup.config) continue;
    fail("stream \"{}\": {}", setup.config.name, setup.failure);
  }
}

}  // namespace

std::vector<StreamSetup> Service::load(const Config& config, const Streams& running) {
  Loader loader(models_, [this](const StreamConfig& stream, NetworkPtr network) {
    extensions_.each([&](Extension& extension) { network = extension.choose_model(stream, network); });
    return network;
  });
  std::vector<StreamSetup> setups;
  for (const StreamConfig& stream : config.streams) {
    if (stop_requested()) return {};
    std::ranges::move(loader.load(stream, running), std::back_inserter(setups));
  }
  return setups;
}

RosterChanges Service::apply(std::vector<StreamSetup> setups) {
  extensions_.each([this](Extension& extension) { extension.configure(config_); });
  return roster_.apply(std::move(setups));
}

void Service::announce_ready() {
  supervision_.ready(fmt::format("{} streams{}", streams().size(),
                                 reload_error_.empty() ? "" : "; the last reload was rejected"));
}

void Service::start_streams() {
  std::vector<StreamSetup> setups = load(config_, {});
  if (!setups.empty() && std::ranges::all_of(setups, has_failed)) {
    fail("stream \"{}\": {}{}", setups[0].config.name, setups[0].failure,
         setups.size() > 1 ? "\nNo other stream can run either; --check lists the causes." : "");
  }
  apply(std::move(setups));
  log(Severity::info, fmt::format("publishing {} streams on {} with {} workers", streams().size(),
                                  config_.places.publish[0].address(), scheduler_.pool().size()));
  announce_ready();
}

void Service::start_reload() {
  supervision_.reloading();
  reloader_ =
      std::thread([this, before = config_, running = streams(), calls = std::exchange(reload_calls_, {})] {
        const auto plan = std::make_shared<Plan>();
        std::string failure;
        try {
          plan->config = read_config(before.file, before.shard);
          check_reloadable(before, plan->config);
          plan->setups = load(plan->config, running);
          refuse_new_failures(plan->setups, running);
        } catch (const std::exception& error) {
          failure = fmt::format("{}\nThe previous configuration keeps running.", error.what());
        }
        if (!stop_requested()) post([this, plan, failure, calls] { finish_reload(*plan, failure, calls); });
      });
}

void Service::finish_reload(Plan& plan, const std::string& failure, const Calls& calls) {
  reloader_.join();
  reload_error_ = failure;
  if (failure.empty()) {
    config_ = std::move(plan.config);
    const RosterChanges changes = apply(std::move(plan.setups));
    ++reloads_;
    next_heartbeat_ = {};
    log(Severity::info, fmt::format("reloaded: {} streams added, {} changed, {} removed",
                                    changes.added.size(), changes.changed.size(), changes.removed.size()));
    const Json result = {
        {"added", changes.added}, {"changed", changes.changed}, {"removed", changes.removed}};
    for (const auto& call : calls) call->finish(result);
  } else {
    log(Severity::error, failure);
    for (const auto& call : calls) call->refuse(failure);
  }
  announce_ready();
}

}  // namespace spotter::daemon
