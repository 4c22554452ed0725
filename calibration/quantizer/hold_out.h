#pragma once

#include <optional>

#include "calibration/datasets/dataset.h"

namespace spotter::calibration {

// No frame is on both sides.
struct FrameSplit {
  Dataset calibration;
  Dataset check;
  bool held_out = false;  // the check frames come from the calibration set
};

// The check frames are `validation`, or else a fifth of `calibration`; of a video, runs of frames. At most
// `most_frames` are left to calibrate on.
FrameSplit split_frames(const Dataset& calibration, const std::optional<Dataset>& validation,
                        size_t most_frames);

}  // namespace spotter::calibration
