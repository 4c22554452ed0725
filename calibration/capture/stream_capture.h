#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "calibration/capture/store.h"
#include "calibration/options/capture_plan.h"
#include "calibration/sampling/sighting.h"

namespace spotter::calibration {

// A stream's latest capture.
struct CaptureStatus {
  std::optional<CapturePlan> plan;  // unset if there has been none
  Time started;
  bool active = false;
  bool complete = false;    // it ended as planned
  std::string outcome;      // why it ended
  std::int64_t frames = 0;  // on the disk for good
  std::int64_t duplicates = 0;
  std::string error;  // why the last frame could not be stored

  Time deadline() const;
};

// Decides which of one stream's frames are worth keeping, and keeps them. One thread uses it.
class StreamCapture {
 public:
  using Announce = std::function<void(const std::string& event, bool is_alert, const std::string& text)>;

  StreamCapture(std::filesystem::path folder, Announce announce)
      : folder_(std::move(folder)), announce_(std::move(announce)) {}

  // Takes up what was under way before a restart. A configured plan starts once, when it is new.
  void resume(const std::optional<CapturePlan>& configured);
  void start(const CapturePlan& plan);
  void end(bool complete, const std::string& outcome);
  void end_if_due();
  void clear();

  // A failure to store becomes the status's error, and the capture goes on.
  void consider(const Sighting& sighting, double played_s, bool disagrees);

  bool runs_as_configured() const { return status_.active && status_.plan == configured_; }
  const std::filesystem::path& folder() const { return folder_; }
  const CaptureStatus& status() const { return status_; }

 private:
  std::optional<Trigger> trigger_for(const Sighting& sighting, const CapturePlan& plan, double played_s,
                                     bool disagrees, bool novel) const;
  void store(const Sighting& sighting, CapturedFrame frame, const CapturePlan& plan);
  void count_duplicate(const Sighting& sighting);
  std::string note_for(const CaptureStatus& status) const;

  std::filesystem::path folder_;
  Announce announce_;
  CaptureStatus status_;
  std::optional<CapturePlan> configured_;
  std::map<std::int64_t, std::string> signatures_;  // of the stored frames, while active
  std::map<Trigger, double> fired_s_;
  std::optional<std::int64_t> barren_since_epoch_;
  int barren_frames_ = 0;
};

}  // namespace spotter::calibration
