#pragma once

#include <vector>

#include "calibration/capture/store.h"
#include "calibration/datasets/dataset.h"

namespace spotter::calibration {

// The frames, of any streams and in the given order, for `network` and others with its pre-processing.
// Each is replayed as it was served, or if that was to another kind of input, read from its picture. Those
// with corrections have truths. A frame that has been evicted since is skipped.
Dataset captured_dataset(std::vector<CapturedFrame> frames, const pipeline::Network& network);

}  // namespace spotter::calibration
