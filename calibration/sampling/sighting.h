#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "calibration/metrics/prediction.h"
#include "pipeline/path/workspace.h"

namespace spotter::calibration {

// A frame or crop that a model has just labelled. The references last for the call.
struct Served {
  const pipeline::Frame& frame;
  const pipeline::Workspace& workspace;
  const pipeline::Selection& selection;  // the stream's thresholds
  bool from_file = false;
};

// The same, copied for another thread. It holds on to one of the decoder's buffers.
struct Sighting {
  explicit Sighting(const Served& served);

  std::shared_ptr<const pipeline::Network> network;
  pipeline::Selection selection;
  pipeline::Frame frame;
  pipeline::ServedInput input;
  std::vector<Finding> findings;  // from comparison_floor() up
  bool from_file;
};

// What two models report when they are compared at a stream's thresholds.
pipeline::Thresholds comparison_thresholds(Task task, const pipeline::Selection& selection);
// Those that pass their threshold; of a classifier, its top class at any score.
std::vector<Finding> reported(Task task, std::vector<Finding> findings, const pipeline::Selection& selection);

// A model's input without its bars, as a frame that does not own its pixels.
pipeline::Frame frame_of_input(const pipeline::ServedInput& input);
double brightness_of(const pipeline::ServedInput& input);
double brightness_of(const pipeline::Workspace& workspace);

// The time that a stream has played, across loops and reconnections. A file's runs faster than the clock.
class PlayedTime {
 public:
  double advance(const pipeline::FrameStamp& stamp);

 private:
  std::optional<pipeline::FrameStamp> last_;
  double seconds_ = 0;
};

}  // namespace spotter::calibration
