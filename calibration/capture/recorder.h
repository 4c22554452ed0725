#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "calibration/capture/stream_capture.h"
#include "calibration/sampling/budget.h"

namespace spotter::calibration {

// Captures for every stream on one thread of its own and within one budget, so that a slow or full disk holds
// up no label. Any thread may call it.
class Recorder {
 public:
  // Called on the recorder's thread.
  using Listener = std::function<void(const std::string& stream, const std::string& event, bool is_alert,
                                      const std::string& text)>;

  explicit Recorder(Listener listener) : listener_(std::move(listener)) {}

  void set_budget(double share);
  void follow(const std::string& stream, const std::filesystem::path& folder,
              const std::optional<CapturePlan>& configured);
  void forget(const std::string& stream);

  // For each frame, in order. It returns at once, with a copy of the frame if its turn has come.
  void observe(const std::string& stream, const Served& served);
  // A frame on which the audit found the models apart.
  void offer_disagreement(const std::string& stream, const Sighting& sighting);
  // At least a few times a second.
  void tick();

  CaptureStatus status(const std::string& stream) const;
  double cpu_seconds() const;

  // Runs `task` on the recorder's thread, brings status() up to date, and then tells `done` what the task
  // threw, or nothing. Without `done`, that becomes an event. Throws if the stream is not followed.
  void with_capture(const std::string& stream, std::function<void(StreamCapture&)> task,
                    std::function<void(const std::string& error)> done = {});

 private:
  struct Track;
  using TrackPointer = std::shared_ptr<Track>;

  void submit(const TrackPointer& track, std::function<void(StreamCapture&)> task,
              std::function<void(const std::string&)> done = {});
  void consider(const TrackPointer& track, Sighting sighting, double played_s, bool disagrees,
                double copying_s);

  Listener listener_;
  mutable std::mutex mutex_;  // guards the rest
  Budget budget_;
  std::map<std::string, TrackPointer> tracks_;
  double cpu_seconds_ = 0;
  bool has_disagreement_ = false;  // one is waiting for the thread
  WorkerPool thread_{1};           // last, so that its tasks end before the rest goes
};

}  // namespace spotter::calibration
