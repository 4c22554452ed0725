#include "daemon/recalibration/order.h"

#include <nlohmann/json.hpp>

#include "calibration/recalibration/recalibrate.h"
#include "common/error.h"
#include "daemon/recalibration/child_process.h"
#include "daemon/versions/version_files.h"
#include "daemon/wire/messages.h"

namespace spotter::daemon {
namespace {

Json progress_json(const calibration::Progress& progress) {
  Json json{{"stage", progress.stage}, {"done", progress.done}, {"total", progress.total}};
  if (progress.seconds_left) json["seconds_left"] = *progress.seconds_left;
  return json;
}

NetworkPtr load_configured(const Json& order) {
  NetworkPtr network = pipeline::load_network(order.at("card").get<std::string>());
  if (network->version() != order.at("configured").get<std::string>()) {
    fail("{} has changed since the daemon loaded it. Run `spotter reload` first",
         network->card().file.string());
  }
  return network;
}

std::vector<calibration::Camera> cameras_of(const Json& order, const NetworkPtr& configured,
                                            const VersionFiles& files) {
  std::map<std::string, NetworkPtr> versions;
  std::vector<calibration::Camera> cameras;
  for (const Json& stream : order.at("streams")) {
    NetworkPtr& running = versions[stream.at("running")];
    if (!running) running = files.load(stream.at("running"), configured);
    cameras.push_back({stream.at("name"),
                       stream.at("folder").get<std::string>(),
                       running,
                       {.standard = stream.at("threshold"), .per_class = stream.at("thresholds")}});
  }
  return cameras;
}

Json origin_of(const Json& order, const calibration::SourceModel& source) {
  Json origin{{"time", wire::format_time(std::chrono::system_clock::now())},
              {"automatic", order.at("automatic")},
              {"configured", order.at("configured")},
              {"float_model", source.card.onnx.filename().string()}};
  for (const Json& stream : order.at("streams"))
    origin["replaced"][stream.at("name").get<std::string>()] = stream.at("running");
  return origin;
}

Json carry_out(const Json& order, const Tell& tell) {
  const VersionFiles files(order.at("state_dir").get<std::string>());
  const NetworkPtr configured = load_configured(order);
  const calibration::SourceModel source = calibration::load_source_model(configured->card());
  WorkerPool pool;
  calibration::Job job(pool, [&](const calibration::Progress& progress) { tell(progress_json(progress)); });
  const calibration::Recalibration result = calibration::recalibrate(
      source, cameras_of(order, configured, files),
      {{.max_drop = order.at("max_drop"), .most_frames = order.at("frames")}, order.at("allow_gaps")}, job);

  Json report{{"format", 1}, {"origin", origin_of(order, source)}};
  report.update(to_json(result));
  if (result.accepted() && order.at("dry_run") == false)
    files.write(*result.candidate, result.quantization->onnx, report);
  return report;
}

}  // namespace

Json make_order(const Host& host, const std::vector<std::shared_ptr<Stream>>& streams,
                const RecalibrationRequest& request) {
  const NetworkPtr configured = streams.front()->configured_network();
  Json order{{"state_dir", host.config().places.state_dir.string()},
             {"card", configured->card().file.string()},
             {"configured", configured->version()},
             {"dry_run", request.dry_run},
             {"allow_gaps", request.allow_gaps},
             {"automatic", request.automatic},
             {"max_drop", request.max_drop},
             {"frames", request.frames}};
  for (const auto& stream : streams) {
    const pipeline::Thresholds thresholds = stream->config().path.thresholds;
    order["streams"].push_back({{"name", stream->name()},
                                {"folder", host.stream_folder(stream->name()).string()},
                                {"running", stream->network()->version()},
                                {"threshold", thresholds.standard},
                                {"thresholds", thresholds.per_class}});
  }
  return order;
}

int run_recalibration_process() { return serve_as_child(carry_out); }

}  // namespace spotter::daemon
