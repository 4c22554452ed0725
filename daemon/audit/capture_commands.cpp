#include "daemon/audit/capture_commands.h"

#include <nlohmann/json.hpp>

#include "calibration/images/image.h"
#include "calibration/sampling/light.h"
#include "common/error.h"

namespace spotter::daemon {
namespace {

using calibration::CaptureStore;
using calibration::StreamCapture;

std::string set_name(calibration::CaptureSet set) {
  return std::string(calibration::kCaptureSetNames[static_cast<int>(set)]);
}

Json sets_json(StreamCapture& capture) {
  Json object{{"capture", capture_status_json(capture.status())},
              {"frames", 0},
              {"calibration", 0},
              {"accuracy", 0},
              {"corrected", 0},
              {"bytes", 0},
              {"groups", Json::array()}};
  if (!CaptureStore::exists(capture.folder())) return object;
  const auto add = [&](const std::string& key, std::int64_t count) {
    object[key] = object[key].get<std::int64_t>() + count;
  };
  for (const auto& [set, band, frames, corrected, bytes] : CaptureStore(capture.folder()).groups()) {
    add("frames", frames);
    add(set_name(set), frames);
    add("corrected", corrected);
    add("bytes", bytes);
    object["groups"].push_back({{"set", set_name(set)},
                                {"light", calibration::kBandNames.at(band)},
                                {"frames", frames},
                                {"corrected", corrected}});
  }
  return object;
}

CaptureStore existing_store(const StreamCapture& capture) {
  if (!CaptureStore::exists(capture.folder())) fail("nothing has been captured on this stream");
  return CaptureStore(capture.folder());
}

Json frames_json(const StreamCapture& capture, const pipeline::Network& network) {
  Json list = Json::array();
  for (const calibration::CapturedFrame& frame : existing_store(capture).frames()) {
    list.push_back({{"id", frame.id},
                    {"time", wire::format_time(frame.stamp.time)},
                    {"frame", frame.stamp.index},
                    {"pts_ns", frame.stamp.pts_ns},
                    {"set", set_name(frame.set)},
                    {"light", calibration::kBandNames.at(frame.band)},
                    {"trigger", frame.trigger},
                    {"version", frame.model_version},
                    {"width", frame.transform.frame.width},
                    {"height", frame.transform.frame.height},
                    {"predictions", stored_labels_json(frame.predictions)},
                    {"corrections", frame.corrections ? stored_labels_json(*frame.corrections) : Json()}});
  }
  return {{"classes", network.classes()},
          {"classifier", network.task() == pipeline::Task::classify},
          {"frames", std::move(list)}};
}

using Corrections = std::map<std::int64_t, std::vector<calibration::StoredLabel>>;

Corrections read_corrections(const ValueReader& list, const pipeline::Network& network) {
  Corrections corrections;
  for (const ValueReader& item : list.list()) {
    item.object([&](ObjectReader& frame) {
      const auto labels = calibration::read_stored_labels(frame.require("labels"));
      for (const calibration::StoredLabel& label : labels) {
        if (std::ranges::count(network.classes(), label.name) == 0)
          item.refuse(fmt::format("the model has no class \"{}\"", label.name));
      }
      corrections[frame.require("id").integer(1, INT64_MAX)] = labels;
    });
  }
  return corrections;
}

}  // namespace

Json capture_status_json(const calibration::CaptureStatus& status) {
  if (!status.plan) return nullptr;
  return {{"active", status.active},
          {"complete", status.complete},
          {"outcome", status.outcome},
          {"frames", status.frames},
          {"duplicates", status.duplicates},
          {"error", status.error},
          {"started", wire::format_time(status.started)},
          {"until", wire::format_time(status.deadline())},
          {"plan", capture_plan_json(*status.plan)}};
}

void CaptureCommands::add_to(Commands& commands) {
  commands.add_late(
      "capture", {"stream", "frames", "duration_s", "interval_s", "quota_mb", "triggers", "wait"},
      [this](ObjectReader& request, const std::shared_ptr<Call>& call) { start(request, call); });

  // `prepare` reads the request on the service's thread.
  const auto add = [&](const std::string& name, std::vector<std::string> keys,
                       std::function<Task(ObjectReader&, const NetworkPtr&)> prepare) {
    keys.emplace_back("stream");
    commands.add_late(
        name, std::move(keys),
        [this, prepare = std::move(prepare)](ObjectReader& request, const std::shared_ptr<Call>& call) {
          const auto stream = host_.stream(request.require("stream").text());
          answer(*stream, call, prepare(request, stream->network()));
        });
  };
  add("capture_sets", {}, [](ObjectReader&, const NetworkPtr&) { return sets_json; });
  add("capture_stop", {}, [](ObjectReader&, const NetworkPtr&) {
    return [](StreamCapture& capture) {
      capture.end(false, "it was stopped");
      return sets_json(capture);
    };
  });
  add("capture_delete", {}, [](ObjectReader&, const NetworkPtr&) {
    return [](StreamCapture& capture) {
      capture.clear();
      return sets_json(capture);
    };
  });
  add("captured_frames", {}, [](ObjectReader&, const NetworkPtr& network) {
    return [network](StreamCapture& capture) { return frames_json(capture, *network); };
  });
  add("captured_picture", {"id"}, [](ObjectReader& request, const NetworkPtr&) {
    return [id = request.require("id").integer(1, INT64_MAX)](StreamCapture& capture) {
      const auto picture = existing_store(capture).picture(id);
      return Json{{"jpeg", picture ? Json(calibration::to_base64(*picture)) : Json()}};
    };
  });
  add("capture_correct", {"frames"}, [](ObjectReader& request, const NetworkPtr& network) {
    return [corrections = read_corrections(request.require("frames"), *network)](StreamCapture& capture) {
      return Json{{"corrected", existing_store(capture).correct(corrections)}};
    };
  });
}

void CaptureCommands::start(ObjectReader& request, const std::shared_ptr<Call>& call) {
  const auto stream = host_.stream(request.require("stream").text());
  const bool has_quota = request.find("quota_mb").has_value();
  const calibration::CapturePlan asked = calibration::read_capture_plan(request);
  const bool waits = request.boolean("wait", asked.frames > 0);
  const auto task = [=](StreamCapture& capture) {
    if (capture.runs_as_configured())
      fail("the capture that the configuration asks for is under way; end it first with --stop");
    calibration::CapturePlan plan = asked;
    // A smaller quota would evict frames, so it must be asked for.
    if (const auto& former = capture.status().plan; former && !has_quota) plan.quota_mb = former->quota_mb;
    capture.start(plan);
    if (!waits) call->finish(sets_json(capture));
  };
  recorder_.with_capture(stream->name(), task,
                         [=, this, &host = host_, &recorder = recorder_](const std::string& error) {
                           if (!error.empty()) return call->refuse(error);
                           if (waits)
                             host.post([=, this, started = recorder.status(stream->name()).started] {
                               waiters_.push_back({stream, call, started});
                             });
                         });
}

void CaptureCommands::tick() {
  waiters_.remove_if([this](const Waiter& waiter) {
    try {
      return is_settled(waiter);
    } catch (const Error& error) {
      waiter.call->refuse(error.what());
      return true;
    }
  });
}

bool CaptureCommands::is_settled(const Waiter& waiter) {
  const Stream& stream = *host_.stream(waiter.stream->name());
  const calibration::CaptureStatus status = recorder_.status(stream.name());
  // After a reload, until the recorder has taken the capture up again.
  if (!status.plan) return false;
  if (calibration::to_milliseconds(status.started) != calibration::to_milliseconds(waiter.started))
    fail("another capture has taken its place");
  const StreamState state = stream.status().state;
  std::string obstacle = status.error;
  if (waiter.call->abandoned()) obstacle = "the command was interrupted";
  if (state == StreamState::ended || state == StreamState::failed)
    obstacle = "the stream has ended; to go on with a file, set \"loop\": true";
  if (status.active && obstacle.empty()) {
    waiter.call->progress(fmt::format(
        "{}{} frames, {} skipped as near-duplicates", status.frames,
        status.plan->frames > 0 ? fmt::format(" of {}", status.plan->frames) : "", status.duplicates));
    return false;
  }
  answer(stream, waiter.call, [obstacle](StreamCapture& capture) {
    capture.end(false, obstacle);
    return sets_json(capture);
  });
  return true;
}

void CaptureCommands::answer(const Stream& stream, const std::shared_ptr<Call>& call, const Task& task) {
  const auto result = std::make_shared<Json>();
  recorder_.with_capture(
      stream.name(), [=](StreamCapture& capture) { *result = task(capture); },
      [=](const std::string& error) { error.empty() ? call->finish(*result) : call->refuse(error); });
}

}  // namespace spotter::daemon
