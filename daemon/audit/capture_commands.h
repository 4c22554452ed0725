#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "calibration/capture/recorder.h"
#include "daemon/extension/extension.h"

namespace spotter::daemon {

// Null if there has been no capture.
Json capture_status_json(const calibration::CaptureStatus& status);

// The commands that start and stop a capture, and that read and correct its frames.
class CaptureCommands {
 public:
  CaptureCommands(Host& host, calibration::Recorder& recorder) : host_(host), recorder_(recorder) {}

  void add_to(Commands& commands);
  // Tells those who wait for frames how far it is.
  void tick();

 private:
  using Task = std::function<Json(calibration::StreamCapture&)>;

  struct Waiter {
    std::shared_ptr<Stream> stream;
    std::shared_ptr<Call> call;
    calibration::Time started;  // tells its capture from a later one
  };

  void start(ObjectReader& request, const std::shared_ptr<Call>& call);
  bool is_settled(const Waiter& waiter);
  // Answers the call with what the task gives on the recorder's thread.
  void answer(const Stream& stream, const std::shared_ptr<Call>& call, const Task& task);

  Host& host_;
  calibration::Recorder& recorder_;
  std::list<Waiter> waiters_;
};

}  // namespace spotter::daemon
