#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "clients/command/run/commands.h"
#include "clients/command/run/interrupt.h"
#include "clients/command/run/lanes.h"
#include "clients/command/run/outputs.h"
#include "pipeline/options/stream_options.h"
#include "pipeline/source/source.h"

namespace spotter::clients {
namespace {

// The same failure tends to come with every frame.
constexpr int kErrorsShown = 3;

class RunCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("CARD", card_, "The model's card").required();
    options.add("SOURCE", source_, "A video or image, a URI, a device, or gst:PIPELINE").required();
    options.add("--threshold", threshold_, "The lowest confidence that is reported (default: 0.5)")
        .within(0, 1);
    options.add("--reuse", reuse_, "Compute only what changed since the last frame (default: auto)")
        .one_of({"auto", "off"});
    options.add("--script", script_, "A Python file whose process(frame) returns the labels")
        .shown_as("FILE.py");
    options.add("--track", track_, "Follow objects, and report when they appear and leave");
    options.add("--options", options_file_, "A stream's keys, such as zones, as in spotterd's configuration")
        .shown_as("FILE.json");
    options.add("--max-fps", max_fps_, "Label at most this many frames for each second of video")
        .within(0.001, 1000);
    options.add("--loop", loop_, "Start a file again at its end");
    options.add("--realtime", realtime_, "Play a file at its own pace, and drop frames as a camera does");
    options.add("--frames", most_frames_, "Stop after this many frames").within(1, INT_MAX);
    options.add("--save", video_file_, "Write the video with its labels drawn on it").shown_as("OUT.mp4");
    options.add("--dump-inputs", dump_folder_, "Write each frame's input tensor as FRAME.npy")
        .shown_as("DIR");
    options.add("--workers", workers_, "Threads for the model").within(1, 1024);
    options.add("--json", json_, "Print one JSON message a line");
  }

  ExitStatus run() override {
    read_stream();
    pipeline::check_source(source_options_);
    check_video_file();
    const auto network = pipeline::load_network(card_);
    pipeline::LabelPath path(*network, path_options_);
    if (network->task() == pipeline::Task::raw && network->card().script.empty() &&
        path_options_.script.file.empty()) {
      spdlog::warn("{} has the decoder \"none\" and no script, so there will be no labels", card_.string());
    }
    MessagePrinter printer(name_, *network, json_);
    std::optional<SavedVideo> video;
    if (!video_file_.empty()) video.emplace(video_file_, path_options_.scene);
    std::optional<InputDump> dump;
    if (!dump_folder_.empty()) dump.emplace(dump_folder_, network->card());

    const auto start = std::chrono::steady_clock::now();
    pipeline::Source source(source_options_);
    const OnInterrupt stop([&] {
      interrupted_ = true;
      source.stop();
    });
    const auto conclude = [&](const pipeline::Frame& frame, pipeline::Workspace& workspace) {
      if (dump) dump->add(workspace);
      const pipeline::Findings* findings = try_concluding(path, frame, workspace);
      if (findings) printer.print(*findings);
      if (findings && video) video->add(frame, *findings, saved_rate(source));
    };
    WorkerPool pool(workers_);
    Lanes{path, [&] { return next_frame(source); }, conclude}.run(network, pool,
                                                                  source.live() ? 1 : workers_);
    printer.print_events(path.finish());
    if (video && printer.frames() > 0) video->finish();

    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const std::int64_t dropped = source.counts().dropped;
    if (const auto reuse = path.reuse(); reuse && reuse->agreement) {
      spdlog::info(
          "reuse saved {:.0f}% of the model's work lately; sampled frames agree {:.3f} with dense ones",
          100 * reuse->saved, *reuse->agreement);
    }
    spdlog::info("{} frames in {:.2f} s, {:.1f} a second{}", printer.frames(), seconds,
                 printer.frames() / seconds, dropped > 0 ? fmt::format("; {} dropped", dropped) : "");
    warn_if_cut_short(source);
    if (source_failure_) std::rethrow_exception(source_failure_);
    if (errors_ > 0) fail("{} of {} frames failed", errors_, frames_taken_);
    return ExitStatus::done;
  }

 private:
  // The arguments override the file.
  void read_stream() {
    Json keys = options_file_.empty() ? Json::object() : read_json_file(options_file_);
    if (keys.is_object()) {
      keys["source"] = source_;
      if (threshold_) keys["threshold"] = *threshold_;
      if (!reuse_.empty()) keys["reuse"] = reuse_;
      if (!script_.empty()) keys["script"] = absolute(script_).string();
      if (track_ && !keys["track"].is_object()) keys["track"] = true;
      if (max_fps_) keys["max_fps"] = *max_fps_;
      if (loop_) keys["loop"] = true;
      if (realtime_) keys["realtime"] = true;
    }
    const auto read = [&] {
      ValueReader(keys, options_file_.parent_path()).object([&](ObjectReader& stream) {
        name_ = stream.text("name", "run");
        // These are for the daemon. A stream can be copied from its configuration as it is.
        for (const char* key : {"model", "wait_for_subscriber", "audit", "capture", "recalibrate"})
          stream.find(key);
        source_options_ = pipeline::read_source_options(stream);
        path_options_ = pipeline::read_path_options(stream);
      });
    };
    options_file_.empty() ? read() : in_context(options_file_.string(), read);
    source_options_.base_folder.clear();
    source_options_.wait_at_start = false;
  }

  void check_video_file() const {
    if (video_file_.empty()) return;
    std::error_code absent;
    if (equivalent(video_file_, pipeline::source_file(source_options_), absent)) {
      throw UsageError("--save names the source itself. Choose another file");
    }
    if (::strcasecmp(video_file_.extension().c_str(), ".mp4") != 0) {
      throw UsageError("--save writes MP4. Give a name that ends in .mp4");
    }
  }

  // What was labelled before a source fails is still reported and saved.
  std::optional<pipeline::Frame> next_frame(pipeline::Source& source) try {
    if (frames_taken_ == most_frames_) return std::nullopt;
    auto frame = source.next([&](const pipeline::SourceEvent& event) {
      if (event.kind == pipeline::SourceEvent::Kind::down) spdlog::warn("{}; reconnecting", event.reason);
      if (event.kind == pipeline::SourceEvent::Kind::up && frames_taken_ > 0)
        spdlog::info("the source is back");
    });
    frames_taken_ += frame.has_value();
    if (frame) last_pts_ns_ = frame->stamp.pts_ns;
    return frame;
  } catch (const Error&) {
    if (frames_taken_ == 0) throw;
    source_failure_ = std::current_exception();
    return std::nullopt;
  }

  const pipeline::Findings* try_concluding(pipeline::LabelPath& path, const pipeline::Frame& frame,
                                           pipeline::Workspace& workspace) try {
    return &path.conclude(workspace, &frame);
  } catch (const Error& error) {
    if (++errors_ <= kErrorsShown) spdlog::error("{}", error.what());
    return nullptr;
  }

  // To GStreamer, a file that is cut off after its index simply ends.
  void warn_if_cut_short(const pipeline::Source& source) const {
    if (interrupted_ || frames_taken_ == most_frames_ || source_options_.max_fps > 0) return;
    const double reached_s = last_pts_ns_ / 1e9;
    const double stated_s = source.duration_ns() / 1e9;
    if (reached_s + 2 > 0.95 * stated_s) return;
    spdlog::warn("the video ends at {:.1f} s of its stated {:.1f} s. Check that the file is whole", reached_s,
                 stated_s);
  }

  double saved_rate(const pipeline::Source& source) const {
    const double most = source_options_.max_fps;
    return most > 0 ? std::min(most, source.frame_rate()) : source.frame_rate();
  }

  std::filesystem::path card_;
  std::string source_;
  std::optional<double> threshold_;
  std::string reuse_;
  std::filesystem::path script_;
  bool track_ = false;
  std::filesystem::path options_file_;
  std::optional<double> max_fps_;
  bool loop_ = false;
  bool realtime_ = false;
  std::optional<int> most_frames_;
  std::filesystem::path video_file_;
  std::filesystem::path dump_folder_;
  int workers_ = usable_cores();
  bool json_ = false;

  std::string name_;
  pipeline::SourceOptions source_options_;
  pipeline::PathOptions path_options_;
  std::int64_t frames_taken_ = 0;
  std::int64_t last_pts_ns_ = 0;
  std::atomic<bool> interrupted_{false};
  std::int64_t errors_ = 0;
  std::exception_ptr source_failure_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace spotter::clients
