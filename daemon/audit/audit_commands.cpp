#include "daemon/audit/audit_commands.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "calibration/images/image.h"
#include "calibration/json/metrics_json.h"
#include "calibration/sampling/light.h"
#include "common/error.h"

namespace spotter::daemon {
namespace {

using calibration::number_json;

constexpr int kTrendPoints = 48;
constexpr int kShownEvents = 100;

Json ratio_json(calibration::Ratio ratio) {
  return ratio.whole > 0 ? Json(ratio.part / ratio.whole) : Json();
}

void put_history(Json& object, calibration::AuditHistory& history, double hours) {
  const auto since = wire::Time::clock::now() - std::chrono::seconds(std::llround(3600 * hours));
  const std::chrono::minutes step(static_cast<int>(std::ceil(60 * hours / kTrendPoints)));
  object["hours"] = hours;
  object["trend_step_s"] = std::chrono::seconds(step).count();
  object["trend"] = object["history_by_class"] = object["events"] = Json::array();
  for (const auto& period : history.periods(since, step)) {
    object["trend"].push_back({{"time", wire::format_time(period.start)},
                               {"version", period.version},
                               {"frames", period.frames},
                               {"agreement", ratio_json(period.agreement)},
                               {"published_agreement", ratio_json(period.published)},
                               {"score_error", ratio_json(period.score_error)},
                               {"brightness", period.brightness}});
  }
  for (const auto& [label, matches] : history.classes(since)) {
    object["history_by_class"].push_back({{"label", label},
                                          {"published_agreement", ratio_json(matches.ratio())},
                                          {"missed", matches.missed},
                                          {"invented", matches.invented}});
  }
  for (const auto& [time, name, is_alert, text] : history.events(since, kShownEvents)) {
    object["events"].push_back(
        {{"time", wire::format_time(time)}, {"event", name}, {"alert", is_alert}, {"text", text}});
  }
  object["seconds_by_light"] = Json::object();
  for (const auto& [band, seconds] : history.seconds_by_band(since)) {
    object["seconds_by_light"][std::string(calibration::kBandNames.at(band))] = seconds;
  }
}

Json audit_json(const std::string& stream, const calibration::AuditStatus& status,
                const std::filesystem::path& folder, double hours) {
  const pipeline::Network& network = *status.network;
  Json object{
      {"stream", stream},
      {"model",
       {{"name", network.name()}, {"version", network.version()}, {"precision", network.precision()}}},
      {"reference", status.reference.empty() ? Json() : Json(status.reference)}};
  object.update(audit_summary_json(status));
  calibration::put_agreement(object, status.window, network.classes());
  object["channel_check"] = status.channels ? Json{{"verdict", to_string(status.channels->verdict)},
                                                   {"reason", status.channels->reason}}
                                            : Json();
  try {
    calibration::AuditHistory history(folder);
    put_history(object, history, hours);
  } catch (const Error& error) {
    object["history_error"] = error.what();
  }
  return object;
}

Json disagreement_json(const calibration::Disagreement& kept) {
  const pipeline::Network& network = *kept.network;
  const pipeline::Rect region = kept.input.transform.source;
  return {{"id", kept.id},
          {"time", wire::format_time(kept.input.stamp.time)},
          {"frame", kept.input.stamp.index},
          {"version", network.version()},
          {"region", {region.x, region.y, region.width, region.height}},
          {"served", calibration::findings_json(kept.served, network.task(), network.classes())},
          {"reference", calibration::findings_json(kept.reference, network.task(), network.classes())}};
}

// The model's input, back in the frame's proportions.
std::string input_jpeg(const pipeline::ServedInput& input) {
  const auto& [frame, source, target, filter] = input.transform;
  const double scale = 1.0 * std::max(target.width, target.height) / std::max(source.width, source.height);
  const auto scaled = [&](int side) { return static_cast<int>(std::ceil(side * scale)); };
  return calibration::encode_jpeg(
      pipeline::to_rgb(calibration::frame_of_input(input), {scaled(source.width), scaled(source.height)}),
      85);
}

}  // namespace

Json audit_summary_json(const calibration::AuditStatus& status) {
  const auto value = [](const std::optional<calibration::Estimate>& estimate) {
    return estimate ? Json(estimate->value) : Json();
  };
  const auto& saturation = status.saturation;
  return {{"state", to_string(status.state)},
          {"reason", status.reason},
          {"frames", status.frames},
          {"agreement", value(status.window.agreement)},
          {"published_agreement", value(status.window.published)},
          {"score_error", value(status.window.score_error)},
          {"drift",
           {{"active", !status.drift.empty()},
            {"signs", status.drift},
            {"brightness", number_json(status.brightness)},
            {"saturation", saturation ? Json(saturation->share) : Json()},
            {"saturated_layer", saturation ? Json(saturation->layer) : Json()}}}};
}

void add_audit_commands(Commands& commands, Host& host, calibration::Auditor& auditor,
                        const std::function<void(const std::string&)>& refresh) {
  const auto stream_of = [&host](ObjectReader& request) {
    return host.stream(request.require("stream").text())->name();
  };

  commands.add_late("audit", {"stream", "hours"},
                    [=, &host, &auditor](ObjectReader& request, const std::shared_ptr<Call>& call) {
                      const std::string stream = stream_of(request);
                      const double hours = request.number("hours", 24, 0.01, 24 * 3650);
                      refresh(stream);
                      auditor.when_current(stream, [=, &auditor, folder = host.stream_folder(stream)] {
                        const auto status = auditor.status(stream);
                        status ? call->finish(audit_json(stream, *status, folder, hours))
                               : call->refuse("the stream has just been stopped");
                      });
                    });

  commands.add("disagreements", {"stream"}, [=, &auditor](ObjectReader& request) {
    Json frames = Json::array();
    for (const auto& kept : auditor.disagreements(stream_of(request)))
      frames.push_back(disagreement_json(*kept));
    return Json{{"frames", std::move(frames)}};
  });

  commands.add("disagreement", {"stream", "id"}, [=, &auditor](ObjectReader& request) {
    const std::int64_t id = request.require("id").integer(1, INT64_MAX);
    for (const auto& kept : auditor.disagreements(stream_of(request))) {
      if (kept->id == id) return Json{{"jpeg", calibration::to_base64(input_jpeg(kept->input))}};
    }
    fail("the disagreement {} is no longer kept", id);
  });
}

}  // namespace spotter::daemon
