#include "calibration/capture/recorder.h"

#include <algorithm>

#include "common/error.h"

namespace spotter::calibration {
namespace {

// Triggers other than the interval must see a frame now and then.
constexpr double kLongestLookSeconds = 1;
// Somebody waits for a capture of so many frames, so it may take this many times the budget.
constexpr double kHurry = 4;

}  // namespace

struct Recorder::Track {
  const std::string stream;
  StreamCapture capture;  // of the recorder's thread

  // Guarded by the recorder's mutex.
  CaptureStatus status;
  PlayedTime played;
  double played_s = 0;
  double next_look_s = 0;
  bool ending = false;
};

void Recorder::set_budget(double share) {
  const std::lock_guard lock(mutex_);
  budget_.set_share(share);
}

void Recorder::follow(const std::string& stream, const std::filesystem::path& folder,
                      const std::optional<CapturePlan>& configured) {
  const auto announce = [this, stream](const std::string& event, bool is_alert, const std::string& text) {
    listener_(stream, event, is_alert, text);
  };
  const std::lock_guard lock(mutex_);
  tracks_[stream] = std::make_shared<Track>(Track{stream, {folder, announce}});
  submit(tracks_[stream], [configured](StreamCapture& capture) { capture.resume(configured); });
}

void Recorder::forget(const std::string& stream) {
  const std::lock_guard lock(mutex_);
  tracks_.erase(stream);
}

void Recorder::observe(const std::string& stream, const Served& served) {
  std::unique_lock lock(mutex_);
  const auto entry = tracks_.find(stream);
  if (entry == tracks_.end()) return;
  const TrackPointer track = entry->second;
  const double played_s = track->played_s = track->played.advance(served.workspace.stamp());
  const auto& plan = track->status.plan;
  if (!track->status.active || !plan || played_s < track->next_look_s) return;
  if (!set_of(served.workspace.stamp(), served.from_file) || !budget_.grant(stream, Budget::Clock::now()))
    return;
  track->next_look_s = played_s + std::min(plan->interval_s, kLongestLookSeconds);
  lock.unlock();
  const CpuTimer copying;
  Sighting sighting(served);
  consider(track, std::move(sighting), played_s, false, copying.seconds());
}

void Recorder::offer_disagreement(const std::string& stream, const Sighting& sighting) {
  const std::lock_guard lock(mutex_);
  const auto entry = tracks_.find(stream);
  if (entry == tracks_.end() || has_disagreement_ || budget_.overdrawn(Budget::Clock::now())) return;
  const CaptureStatus& status = entry->second->status;
  if (!status.active || !status.plan || !status.plan->triggers.contains(Trigger::disagreement)) return;
  // These are rare and worth the most, so they go first and are paid for afterwards.
  has_disagreement_ = true;
  consider(entry->second, sighting, entry->second->played_s, true, 0);
}

void Recorder::consider(const TrackPointer& track, Sighting sighting, double played_s, bool disagrees,
                        double copying_s) {
  const auto timer = std::make_shared<CpuTimer>();
  const auto work = [timer, kept = std::make_shared<const Sighting>(std::move(sighting)), played_s,
                     disagrees](StreamCapture& capture) {
    *timer = CpuTimer();
    capture.consider(*kept, played_s, disagrees);
  };
  submit(track, work, [this, track, timer, disagrees, copying_s](const std::string& error) {
    if (!error.empty()) listener_(track->stream, "capture_failed", true, error);
    const double spent_s = copying_s + timer->seconds();
    const std::lock_guard lock(mutex_);
    cpu_seconds_ += spent_s;
    const auto& plan = track->status.plan;
    const double charged_s = plan && plan->frames > 0 ? spent_s / kHurry : spent_s;
    if (!disagrees) return budget_.settle(charged_s, Budget::Clock::now());
    budget_.charge(charged_s, Budget::Clock::now());
    has_disagreement_ = false;
  });
}

void Recorder::tick() {
  const std::lock_guard lock(mutex_);
  for (const auto& [stream, track] : tracks_) {
    if (!track->status.active || track->ending || Time::clock::now() < track->status.deadline()) continue;
    track->ending = true;
    submit(track, [](StreamCapture& capture) { capture.end_if_due(); });
  }
}

void Recorder::with_capture(const std::string& stream, std::function<void(StreamCapture&)> task,
                            std::function<void(const std::string&)> done) {
  const std::lock_guard lock(mutex_);
  const auto entry = tracks_.find(stream);
  if (entry == tracks_.end()) fail("the stream \"{}\" is not running", stream);
  submit(entry->second, std::move(task), std::move(done));
}

void Recorder::submit(const TrackPointer& track, std::function<void(StreamCapture&)> task,
                      std::function<void(const std::string&)> done) {
  thread_.submit([this, track, task = std::move(task), done = std::move(done)] {
    std::string error;
    try {
      task(track->capture);
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    {
      const std::lock_guard lock(mutex_);
      track->status = track->capture.status();
      track->ending = false;
    }
    if (done) return done(error);
    if (!error.empty()) listener_(track->stream, "capture_failed", true, error);
  });
}

CaptureStatus Recorder::status(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  const auto entry = tracks_.find(stream);
  return entry == tracks_.end() ? CaptureStatus{} : entry->second->status;
}

double Recorder::cpu_seconds() const {
  const std::lock_guard lock(mutex_);
  return cpu_seconds_;
}

}  // namespace spotter::calibration
