#include "daemon/audit/audit_loop.h"

#include <nlohmann/json.hpp>

#include "daemon/audit/audit_commands.h"
#include "daemon/audit/capture_commands.h"

namespace spotter::daemon {
namespace {

using calibration::AuditStatus;

class LoopObserver final : public FrameObserver {
 public:
  LoopObserver(const Stream& stream, calibration::Auditor& auditor, calibration::Recorder& recorder)
      : name_(stream.name()),
        paced_file_(stream.config().source.realtime),
        auditor_(auditor),
        recorder_(recorder) {}

  void observe(const ServedFrame& frame) override {
    const calibration::Served served{frame.frame, frame.workspace, frame.path.selection(),
                                     !frame.live || paced_file_};
    auditor_.observe(name_, served);
    recorder_.observe(name_, served);
  }

 private:
  std::string name_;
  bool paced_file_;
  calibration::Auditor& auditor_;
  calibration::Recorder& recorder_;
};

class AuditLoop final : public Extension {
 public:
  explicit AuditLoop(Host& host)
      : host_(host),
        recorder_(
            [this](const std::string& stream, const std::string& event, bool is_alert,
                   const std::string& text) { publish(stream, event, is_alert, text, Json::object()); }),
        auditor_({[this](const std::string& stream, const calibration::AuditEvent& event,
                         const AuditStatus& status) {
                    publish(stream, event.name, event.is_alert, event.text,
                            {{"audit", audit_summary_json(status)}});
                  },
                  [this](const std::string& stream, const calibration::Sighting& sighting) {
                    recorder_.offer_disagreement(stream, sighting);
                  }}),
        capture_commands_(host, recorder_) {}

  void add_commands(Commands& commands) override {
    add_audit_commands(commands, host_, auditor_, [this](const std::string& name) { refresh(name); });
    capture_commands_.add_to(commands);
  }

  void configure(const Config& config) override {
    auditor_.configure(config.audit);
    recorder_.set_budget(config.audit.capture_budget);
    for (const auto& entry : streams_) follow(*entry.second);
  }

  void attach(const std::shared_ptr<Stream>& stream) override {
    streams_[stream->name()] = stream;
    recorder_.follow(stream->name(), host_.stream_folder(stream->name()), stream->config().capture);
    stream->add_observer(std::make_shared<LoopObserver>(*stream, auditor_, recorder_));
    refresh(stream->name());
  }

  void detach(const std::shared_ptr<Stream>& stream) override {
    streams_.erase(stream->name());
    auditor_.forget(stream->name());
    recorder_.forget(stream->name());
  }

  void tick() override {
    for (const auto& entry : streams_) refresh(entry.first);
    auditor_.tick();
    recorder_.tick();
    capture_commands_.tick();
  }

  void describe(const Stream& stream, Json& object) override {
    if (const auto status = auditor_.status(stream.name()))
      object["audit_figures"] = audit_summary_json(*status);
    object["capture"] = capture_status_json(recorder_.status(stream.name()));
  }

  void describe_service(Json& object) override {
    object["audit_cpu_s"] = auditor_.cpu_seconds();
    object["capture_cpu_s"] = recorder_.cpu_seconds();
  }

  void add_metrics(Metrics& metrics) override {
    metrics.counter("audit_cpu_seconds_total", "Processor time of the audit.", {}, auditor_.cpu_seconds());
    metrics.counter("capture_cpu_seconds_total", "Processor time of capture.", {}, recorder_.cpu_seconds());
    for (const auto& [name, stream] : streams_) {
      if (const auto status = auditor_.status(name)) add_audit_metrics(metrics, name, *status);
      metrics.counter("captured_frames_total", "Frames of the latest capture.", {{"stream", name}},
                      recorder_.status(name).frames);
    }
  }

 private:
  void follow(const Stream& stream) {
    const StreamConfig config = stream.config();
    auditor_.follow(
        {stream.name(), host_.stream_folder(stream.name()), stream.network(), config.path, config.audit});
  }

  // Follows a change of model, and shows the audit's state in the stream's own.
  void refresh(const std::string& name) {
    const auto entry = streams_.find(name);
    if (entry == streams_.end()) return;
    Stream& stream = *entry->second;
    auto status = auditor_.status(name);
    const bool is_new = !status || status->network != stream.network();
    if (is_new) {
      follow(stream);
      status = auditor_.status(name);
    }
    const std::string state(to_string(status->state));
    stream.set_audit(state, status->reason);
    if (is_new) log(Severity::info, fmt::format("audit: {} ({})", state, status->reason), name);
  }

  // From any thread.
  void publish(const std::string& stream, const std::string& event, bool is_alert, const std::string& text,
               const Json& details) {
    host_.post([=, this] {
      if (!streams_.contains(stream)) return;
      refresh(stream);
      streams_[stream]->publish_event(event, is_alert ? Severity::warning : Severity::info, text, details);
    });
  }

  static void add_audit_metrics(Metrics& metrics, const std::string& name, const AuditStatus& status) {
    const Metrics::Tags tags{{"stream", name}};
    const calibration::Agreement& window = status.window;
    metrics.gauge("audit_state", "The audit's state.",
                  {tags[0], {"state", std::string(to_string(status.state))}}, 1);
    metrics.gauge("audit_drift", "Whether the model is outside the conditions it was checked in.", tags,
                  !status.drift.empty());
    metrics.counter("audited_frames_total", "Frames compared with FP32 since the model started.", tags,
                    status.frames);
    if (window.published)
      metrics.gauge("published_agreement", "With FP32, at the stream's thresholds.", tags,
                    window.published->value);
    if (window.score_error)
      metrics.gauge("score_error", "The mean change of score from FP32.", tags, window.score_error->value);
  }

  Host& host_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  calibration::Recorder recorder_;
  calibration::Auditor auditor_;  // after the recorder, which its thread calls
  CaptureCommands capture_commands_;
};

}  // namespace

std::unique_ptr<Extension> make_audit_loop(Host& host) { return std::make_unique<AuditLoop>(host); }

}  // namespace spotter::daemon
