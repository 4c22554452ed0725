#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "calibration/audit/drift.h"
#include "calibration/audit/examiner.h"
#include "calibration/audit/history.h"
#include "calibration/audit/window.h"
#include "calibration/options/audit_options.h"

namespace spotter::calibration {

// One model on one stream.
struct AuditSetup {
  std::string stream;
  std::filesystem::path folder;
  NetworkPointer network;
  pipeline::PathOptions path;
  bool enabled = true;
};

struct AuditStatus {
  struct Saturation {
    std::string layer;
    double share = 0;
  };

  NetworkPointer network;
  AuditState state = AuditState::unaudited;
  std::string reason;
  std::string reference;    // its name and version
  std::int64_t frames = 0;  // audited since this model started
  Agreement window;
  std::optional<double> brightness;
  std::optional<Saturation> saturation;  // of the worst layer
  std::vector<std::string> drift;        // a sentence for each sign of it
  std::optional<ChannelCheck> channels;
};

// Before anything has been loaded.
AuditStatus first_status(const AuditSetup& setup);

// What is known of one model on one stream. It throws nothing: failures become events. One thread uses it.
class StreamAudit {
 public:
  using Announce = std::function<void(const AuditEvent&, const AuditStatus&)>;

  StreamAudit(AuditSetup setup, const AuditOptions& options, Workbench& workbench, Announce announce);

  // Gives the findings of both models if they would publish different things.
  std::optional<FrameExaminer::Findings> audit(const Sighting& sighting);
  // Readings that are LightWatch::kStepSeconds apart.
  void add_light(std::span<const double> readings);
  // Judges and saves when that is due, or at once.
  void update(const AuditOptions& options, bool at_once);

  const AuditStatus& status() const { return status_; }

 private:
  using Clock = std::chrono::steady_clock;

  void recall();
  void judge();
  void check_channels(const Sighting& sighting, const std::vector<Finding>& found);
  void check_saturation(const Sighting& sighting);
  std::string light_text() const;
  std::string saturation_text() const;
  void save();
  void announce(const std::string& name, bool is_alert, const std::string& text);

  AuditSetup setup_;
  AuditOptions options_;
  Announce announce_;
  std::optional<FrameExaminer> examiner_;  // unset if unaudited
  AuditWindow window_;
  AgreementJudge judge_;
  LightWatch light_;
  SaturationWatch saturation_;
  AuditStatus status_;
  AuditNews news_;
  std::string failure_;   // of the last frame
  bool alerted_ = false;  // a "degraded" has not been followed by a "recovered"
  bool saving_fails_ = false;
  bool has_new_frames_ = true;
  int band_ = -1;
  Clock::time_point judged_;
  Clock::time_point saved_;
  std::chrono::seconds save_interval_{0};
};

}  // namespace spotter::calibration
