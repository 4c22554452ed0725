#include "daemon/service/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <ctime>
#include <fstream>
#include <nlohmann/json.hpp>

namespace spotter::daemon {
namespace {

// A suggested rate leaves room for a busier scene.
constexpr double kHeadroom = 0.9;

double two_decimals(double value) { return std::round(value * 100) / 100; }

std::string overload_advice(const Rates& rates, pipeline::Size frame, const pipeline::Network& network) {
  const double fit = kHeadroom * rates.fps;
  std::string advice = fmt::format("{:.1f} of its {:.1f} frames a second fit; set \"max_fps\": {}", rates.fps,
                                   rates.fps + rates.dropped_fps,
                                   fit >= 2 ? std::floor(fit) : std::max(0.01, two_decimals(fit)));
  if (std::max(frame.width, frame.height) >= 2 * std::max(network.width(), network.height())) {
    advice += fmt::format(", or use the camera's substream: {}x{} is decoded for a model that sees {}x{}",
                          frame.width, frame.height, network.width(), network.height());
  }
  return advice;
}

double resident_bytes() {
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

Json describe_stream(const Stream& stream, const Rates& rates) {
  const StreamStatus status = stream.status();
  const NetworkPtr network = stream.network();
  Json result = {{"name", stream.name()},
                 {"state", to_string(status.state)},
                 {"reason", status.reason},
                 {"source", pipeline::printable_location(stream.config().source.location)},
                 {"live", status.live},
                 {"width", status.size.width},
                 {"height", status.size.height},
                 {"model", nullptr},
                 {"messages", status.messages},
                 {"decoded", status.source.decoded},
                 {"dropped", status.source.dropped},
                 {"skipped", status.source.skipped},
                 {"reconnects", status.source.reconnects},
                 {"errors", status.errors},
                 {"fps", two_decimals(rates.fps)},
                 {"dropped_fps", two_decimals(rates.dropped_fps)},
                 {"audit", status.audit},
                 {"audit_reason", status.audit_reason}};
  for (size_t stage = 0; stage < kStageNames.size(); ++stage) {
    result["latency_ms"][kStageNames[stage]] = two_decimals(1000 * rates.stage_s[stage]);
  }
  if (const auto& reuse = status.reuse) {
    result["reuse"] = {{"dead_band", reuse->dead_band}, {"saved", two_decimals(reuse->saved)}};
    if (reuse->agreement) result["reuse"]["agreement"] = *reuse->agreement;
    if (reuse->score_error) result["reuse"]["score_error"] = *reuse->score_error;
  }
  if (!network) return result;
  result["model"] = {
      {"name", network->name()}, {"version", network->version()}, {"precision", network->precision()}};
  if (rates.overloaded()) result["advice"] = overload_advice(rates, status.size, *network);
  return result;
}

Json describe_load(const Load& load) {
  return {{"fps", two_decimals(load.fps)},
          {"wanted_fps", two_decimals(load.wanted_fps)},
          {"fit_fps", two_decimals(load.fit_fps)},
          {"overloaded", load.overloaded},
          {"busy_cores", two_decimals(load.busy_cores)},
          {"resident_bytes", static_cast<std::int64_t>(resident_bytes())}};
}

void add_stream_metrics(Metrics& metrics, const Stream& stream, const Rates& rates) {
  const StreamStatus status = stream.status();
  const Metrics::Tags tags{{"stream", stream.name()}};
  metrics.gauge("stream_up", "Whether frames are arriving.", tags, status.state == StreamState::running);
  metrics.gauge("frames_per_second", "Labelled frames over the last ten seconds.", tags, rates.fps);
  metrics.counter("messages_total", "Label messages.", tags, status.messages);
  metrics.counter("frames_decoded_total", "Frames from the source.", tags, status.source.decoded);
  metrics.counter("frames_dropped_total", "Frames that a newer one replaced.", tags, status.source.dropped);
  metrics.counter("frames_skipped_total", "Frames left out for max_fps.", tags, status.source.skipped);
  metrics.counter("reconnects_total", "Returns after an outage.", tags, status.source.reconnects);
  metrics.counter("errors_total", "Frames on which a step failed.", tags, status.errors);
  if (const auto& reuse = status.reuse) {
    metrics.gauge("reuse_saved_ratio", "The share of the model's work that reuse has saved lately.", tags,
                  reuse->saved);
    if (reuse->agreement) {
      metrics.gauge("reuse_agreement_ratio", "Agreement of reused frames with dense execution.", tags,
                    *reuse->agreement);
    }
  }
  for (size_t stage = 0; stage < kStageNames.size(); ++stage) {
    metrics.histogram("stage_seconds", "A frame's time in each stage after the decoder.",
                      {tags[0], {"stage", kStageNames[stage]}}, status.stages[stage]);
  }
  if (const NetworkPtr network = stream.network()) {
    metrics.gauge("model_info", "The model that the stream runs.",
                  {tags[0],
                   {"name", network->name()},
                   {"version", network->version()},
                   {"precision", network->precision()}},
                  1);
  }
}

void add_process_metrics(Metrics& metrics, const Load& load) {
  metrics.gauge("overloaded", "Whether a live stream drops over 5% of its frames.", {}, load.overloaded);
  metrics.gauge("fit_frames_per_second", "Frames a second that the machine can label.", {}, load.fit_fps);
  metrics.gauge("resident_bytes", "Memory in use.", {}, resident_bytes());
  metrics.counter("cpu_seconds_total", "Processor time.", {},
                  static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}

wire::Heartbeat::Stream heartbeat_of(const Stream& stream) {
  const StreamStatus status = stream.status();
  return {.name = stream.name(),
          .state = to_string(status.state),
          .messages = status.messages,
          .audit = status.audit,
          .audit_reason = status.audit_reason};
}

}  // namespace spotter::daemon
