#include "daemon/recalibration/extension.h"

#include <nlohmann/json.hpp>

#include "calibration/images/image.h"
#include "common/error.h"
#include "daemon/recalibration/recalibrator.h"
#include "daemon/versions/bundle.h"

namespace spotter::daemon {
namespace {

constexpr auto kTriggerInterval = std::chrono::seconds(1);

Json identity_of(const pipeline::Network& network) {
  return {{"name", network.name()}, {"version", network.version()}, {"precision", network.precision()}};
}

RecalibrationRequest read_request(ObjectReader& object) {
  RecalibrationRequest request;
  request.together = object.boolean("together", false);
  request.dry_run = object.boolean("dry_run", false);
  request.allow_gaps = object.boolean("allow_gaps", false);
  request.max_drop = object.number("max_drop", request.max_drop, 0, 1);
  request.frames = static_cast<int>(object.integer("frames", request.frames, 1, 1'000'000));
  return request;
}

class RecalibrationExtension final : public Extension {
 public:
  explicit RecalibrationExtension(Host& host)
      : host_(host),
        files_(host.config().places.state_dir),
        ledger_(files_.ledger()),
        recalibrator_(host, ledger_, files_) {
    if (!ledger_.damage().empty()) log(Severity::error, ledger_.damage());
    recalibrator_.remove_unused_versions();
  }

  void add_commands(Commands& commands) override {
    commands.add_late("recalibrate",
                      {"stream", "wait", "together", "dry_run", "allow_gaps", "max_drop", "frames"},
                      [this](ObjectReader& request, const CallPointer& call) { recalibrate(request, call); });
    commands.add("recalibration", {"stream"}, [this](ObjectReader& request) {
      return recalibrator_.state_of(stream_of(request)->name(), true);
    });
    commands.add("versions", {"stream"},
                 [this](ObjectReader& request) { return versions_of(*stream_of(request)); });
    commands.add_late("rollback", {"stream"}, [this](ObjectReader& request, const CallPointer& call) {
      roll_back(*stream_of(request), call);
    });
    commands.add_late("export", {"stream", "reference"},
                      [this](ObjectReader& request, const CallPointer& call) {
                        export_model(*stream_of(request), request.boolean("reference", true), call);
                      });
  }

  NetworkPtr choose_model(const StreamConfig& config, NetworkPtr configured) override {
    return latest_whole(config.name, ledger_.history(config.name, configured->version()), configured);
  }

  void attach(const std::shared_ptr<Stream>& stream) override {
    if (const auto options = stream->config().recalibrate; options.automatic)
      automatic_[stream->name()] = options;
    ledger_.forget_other_models(stream->name(), stream->configured_network()->version());
  }
  void detach(const std::shared_ptr<Stream>& stream) override { automatic_.erase(stream->name()); }

  void tick() override {
    recalibrator_.tick();
    const auto now = std::chrono::steady_clock::now();
    if (now < next_trigger_ || !ledger_.damage().empty()) return;
    next_trigger_ = now + kTriggerInterval;
    trigger();
  }

  void describe(const Stream& stream, Json& json) override {
    json["recalibration"] = recalibrator_.state_of(stream.name(), false);
  }

 private:
  using CallPointer = std::shared_ptr<Call>;

  std::shared_ptr<Stream> stream_of(ObjectReader& request) const {
    return host_.stream(request.require("stream").text());
  }
  Ledger::History history_of(const Stream& stream) const {
    return ledger_.history(stream.name(), stream.configured_network()->version());
  }

  void recalibrate(ObjectReader& request, const CallPointer& call) {
    const std::string name = stream_of(request)->name();
    const bool waits = request.boolean("wait", false);
    recalibrator_.start(name, read_request(request), waits ? call : nullptr);
    if (!waits) call->finish(recalibrator_.state_of(name, true));
  }

  void trigger() {
    const auto is_due = [&](const auto& stream) {
      return !recalibrator_.is_busy_with(stream.first) &&
             ledger_.seconds_since_attempt(stream.first) >= stream.second.cooldown_s;
    };
    if (std::ranges::none_of(automatic_, is_due)) return;
    const Json status = host_.status();
    for (const Json& stream : status.at("streams")) {
      const auto options = automatic_.find(stream.at("name"));
      if (options == automatic_.end() || !is_due(*options)) continue;
      const bool degraded = host_.stream(options->first)->status().audit == "degraded";
      if (degraded || stream.value("/audit_figures/drift/active"_json_pointer, false)) {
        recalibrator_.start(options->first, {.together = options->second.together, .automatic = true},
                            nullptr);
      }
    }
  }

  Json versions_of(const Stream& stream) const {
    const Ledger::History history = history_of(stream);
    Json swaps = Json::array();
    for (size_t place = history.size(); place-- > 0;) {
      const Ledger::Swap& swap = history[place];
      swaps.push_back(
          {{"version", swap.version}, {"time", swap.time}, {"report", files_.report(swap.version)}});
    }
    return {{"stream", stream.name()},
            {"running", identity_of(*stream.network())},
            {"configured", identity_of(*stream.configured_network())},
            {"history", swaps},
            {"can_roll_back", !history.empty()}};
  }

  static void or_refuse(Call& call, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      call.refuse(error.what());
    }
  }

  void roll_back(const Stream& stream, const CallPointer& call) {
    if (!ledger_.damage().empty()) fail("{}", ledger_.damage());
    Ledger::History earlier = history_of(stream);
    const NetworkPtr configured = stream.configured_network();
    if (earlier.empty()) {
      fail("\"{}\" runs its configured model, version {}, so there is nothing to roll back", stream.name(),
           configured->version());
    }
    earlier.pop_back();
    chores_.submit([this, call, earlier, configured, name = stream.name(), running = stream.network()] {
      const NetworkPtr restored = latest_whole(name, earlier, configured);
      host_.post([this, call, name, running, restored] {
        or_refuse(*call, [&] { call->finish(restore(*host_.stream(name), running, restored)); });
      });
    });
  }

  Json restore(Stream& stream, const NetworkPtr& running, const NetworkPtr& restored) {
    if (stream.network()->version() != running->version()) {
      fail("the model of \"{}\" was changed meanwhile. Look at `spotter versions` first", stream.name());
    }
    ledger_.undo_last(stream.name());
    stream.swap_model(restored);
    recalibrator_.remove_unused_versions();
    const std::string text =
        fmt::format("rolled back from version {} to {}", running->version(), restored->version());
    Json result{{"previous", running->version()}, {"version", restored->version()}};
    stream.publish_event("rolled_back", Severity::info, text, result);
    result.update({{"stream", stream.name()}, {"text", text}});
    return result;
  }

  // A version with damaged files must not keep a stream from running, nor from going further back.
  NetworkPtr latest_whole(const std::string& stream, const Ledger::History& history,
                          const NetworkPtr& configured) const {
    for (size_t place = history.size(); place-- > 0;) {
      const Ledger::Swap& swap = history[place];
      try {
        return files_.load(swap.version, configured);
      } catch (const std::exception& error) {
        log(Severity::error, fmt::format("version {} is passed over: {}", swap.version, error.what()),
            stream);
      }
    }
    return configured;
  }

  void export_model(const Stream& stream, bool with_reference, const CallPointer& call) {
    const NetworkPtr network = stream.network();
    const Json report{{"format", 1},
                      {"stream", stream.name()},
                      {"model", identity_of(*network)},
                      {"configured", identity_of(*stream.configured_network())},
                      {"recalibration", files_.report(network->version())}};
    chores_.submit([=] {
      or_refuse(*call, [&] {
        Json answer{{"stream", report["stream"]}, {"model", report["model"]}};
        for (const auto& [name, content] : make_bundle(*network, report, with_reference)) {
          answer["files"][name] = calibration::to_base64(content);
        }
        call->finish(answer);
      });
    });
  }

  Host& host_;
  VersionFiles files_;
  Ledger ledger_;
  Recalibrator recalibrator_;
  std::map<std::string, RecalibrationOptions> automatic_;
  std::chrono::steady_clock::time_point next_trigger_;
  WorkerPool chores_{1};  // what is too slow for the service's thread
};

}  // namespace

std::unique_ptr<Extension> make_recalibration(Host& host) {
  return std::make_unique<RecalibrationExtension>(host);
}

}  // namespace spotter::daemon
