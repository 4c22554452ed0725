#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "calibration/annotations/open_dataset.h"
#include "calibration/options/capture_plan.h"
#include "clients/command/audit/commands.h"
#include "clients/command/audit/exchange.h"
#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"

namespace spotter::clients {
namespace {

void print_sets(const Json& sets) {
  if (const Json& capture = sets["capture"]; capture.is_null()) {
    fmt::print("Capture is off. Start one with --frames N or --duration SECONDS.\n");
  } else if (capture["active"]) {
    fmt::print("Capturing until {}, within {} MB: {} frames so far. --stop ends it.\n",
               capture["until"].get<std::string>(), capture["plan"]["quota_mb"].get<double>(),
               capture["frames"].dump());
    if (!capture["error"].get<std::string>().empty())
      fmt::print("The last frame was not stored: {}\n", printable(capture["error"].get<std::string>()));
  } else {
    fmt::print("The last capture took {} frames and skipped {} near-duplicates; {}.\n",
               capture["frames"].dump(), capture["duplicates"].dump(),
               printable(capture["outcome"].get<std::string>()));
  }
  if (sets["groups"].empty()) return;
  Table table({"Set", "Light", ">Frames", ">Corrected"});
  for (const Json& group : sets["groups"])
    table.add({group["set"], group["light"], group["frames"].dump(), group["corrected"].dump()});
  fmt::print("\n{}{} frames in {:.1f} MB\n", table.text(), sets["frames"].dump(),
             sets["bytes"].get<double>() / 1e6);
}

class CaptureCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("STREAM", stream_, "The stream's name, or STREAM/STAGE. With no option, its sets are shown")
        .required();
    options.add("--frames", frames_, "Capture this many new frames, and wait for them").within(1, 1e7);
    options.add("--duration", duration_s_, "Capture for this long (a day; with --frames, an hour)")
        .shown_as("SECONDS");
    options
        .add("--interval", interval_s_,
             "The least time between two frames of one trigger (60; with --frames, 0.2)")
        .shown_as("SECONDS");
    options.add("--quota", quota_mb_, "The most that this stream's frames may take (as before, or 1000)")
        .shown_as("MB");
    options.add("--trigger", triggers_, "Capture only for this cause; may be repeated")
        .one_of({calibration::kTriggerNames.begin(), calibration::kTriggerNames.end()});
    options.add("--no-wait", no_wait_, "Return at once, also with --frames");
    options.add("--stop", stop_, "End the capture and keep its frames");
    options.add("--delete", delete_, "Delete all captured frames, corrected ones too");
    options.add("--export", export_, "Write the sets as images with COCO JSON into a new folder")
        .shown_as("DIR");
    options.add("--import", import_, "Read corrected labels from a COCO JSON file, or a folder of them")
        .shown_as("PATH");
    options.add("--checked", checked_,
                "With --import: a person has checked labels that are still marked as model-labelled");
    options.add("--map", class_map_, "With --import: match a class to one of the model's")
        .shown_as("THEIRS=OURS");
    service_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const Json plan = asked_plan();
    if (int{!plan.empty()} + stop_ + delete_ + !export_.empty() + !import_.empty() > 1) {
      throw UsageError("starting a capture, --stop, --delete, --export and --import exclude one another");
    }
    const AskStream ask = [this](const std::string& command, const Json& keys) {
      Json request{{"command", command}, {"stream", stream_}};
      request.update(keys);
      return service_.call(request);
    };
    if (!export_.empty())
      return report(export_captures(ask, export_), "Exported",
                    "; the labels are model-labelled unless corrected");
    if (!import_.empty())
      return report(import_corrections(ask, import_, calibration::read_class_map(class_map_), checked_),
                    "Corrected", "");

    const Json sets = ask(!plan.empty() ? "capture"
                          : stop_       ? "capture_stop"
                          : delete_     ? "capture_delete"
                                        : "capture_sets",
                          plan);
    json_ ? print_json(sets) : print_sets(sets);
    if (!plan.empty() && !sets["capture"]["active"] && !sets["capture"]["complete"]) {
      fail("the capture ended after {} frames: {}", sets["capture"]["frames"].dump(),
           sets["capture"]["outcome"].get<std::string>());
    }
    return ExitStatus::done;
  }

 private:
  Json asked_plan() const {
    Json plan = Json::object();
    if (frames_) plan["frames"] = *frames_;
    if (duration_s_) plan["duration_s"] = *duration_s_;
    if (interval_s_) plan["interval_s"] = *interval_s_;
    if (quota_mb_) plan["quota_mb"] = *quota_mb_;
    if (!triggers_.empty()) plan["triggers"] = triggers_;
    if (no_wait_ && !plan.empty()) plan["wait"] = false;
    return plan;
  }

  ExitStatus report(const Exchanged& exchanged, std::string_view verb, std::string_view remark) const {
    Json skipped = Json::array();
    for (const auto& [name, reason] : exchanged.skipped) {
      skipped.push_back({{"name", name}, {"reason", reason}});
      fmt::print(stderr, "{}\n", printable(fmt::format("skipped {}: {}", name, reason)));
    }
    json_ ? print_json({{"frames", exchanged.frames}, {"skipped", skipped}})
          : fmt::print("{} {} frames{}.\n", verb, exchanged.frames, remark);
    return ExitStatus::done;
  }

  std::string stream_;
  std::optional<int> frames_;
  std::optional<double> duration_s_;
  std::optional<double> interval_s_;
  std::optional<double> quota_mb_;
  std::vector<std::string> triggers_;
  bool no_wait_ = false;
  bool stop_ = false;
  bool delete_ = false;
  std::filesystem::path export_;
  std::filesystem::path import_;
  bool checked_ = false;
  std::vector<std::string> class_map_;
  ServiceArguments service_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_capture() { return std::make_unique<CaptureCommand>(); }

}  // namespace spotter::clients
