#pragma once

#include <map>
#include <string>
#include <vector>

#include "calibration/database/database.h"
#include "calibration/metrics/agreement.h"

namespace spotter::calibration {

struct AuditedFrame {
  Time time;
  double brightness = 0;
  FrameComparison comparison;
};

struct AuditEvent {
  Time time;
  std::string name;
  bool is_alert = false;
  std::string text;
};

// What has happened since the history was last written.
struct AuditNews {
  std::string version;  // of the model
  // Names the model, its reference and the thresholds: what must stay the same for evidence to hold.
  std::string basis;
  std::vector<AuditedFrame> frames;
  std::vector<AuditEvent> events;
  std::map<int, double> seconds_by_band;
  std::string memory;  // the auditor's own, for this basis
};

// The audits of one stream, in its folder under state_dir. Other processes may read it while the daemon
// writes.
class AuditHistory {
 public:
  explicit AuditHistory(const std::filesystem::path& folder);

  // All or nothing. It also drops what is older than `days`.
  void add(const AuditNews& news, const std::vector<std::string>& classes, Time now, int days);

  // The last few thousand frames with findings, the oldest first.
  std::vector<AuditedFrame> evidence(const std::string& basis, Time since);
  std::string memory(const std::string& basis);

  // How long the stream has played in each band of brightness, whether audited or not. See kBandNames.
  std::map<int, double> seconds_by_band(Time since = {});

  // One model's frames in one stretch of time.
  struct Period {
    Time start;
    std::string version;
    std::int64_t frames = 0;
    Ratio agreement;
    Ratio published;
    Ratio score_error;
    double brightness = 0;
  };
  std::vector<Period> periods(Time since, std::chrono::minutes length);
  // Published matches by class name, counted by whole hours.
  std::map<std::string, Matches> classes(Time since);
  // The latest `count`, the oldest first.
  std::vector<AuditEvent> events(Time since, int count);
  // The name of the latest event that has one of two names, or nothing.
  std::string latest_of(std::string_view one, std::string_view other);

 private:
  void add_frame(const AuditNews& news, const AuditedFrame& frame, const std::vector<std::string>& classes);
  void drop_before(Time time);

  Database database_;
};

}  // namespace spotter::calibration
