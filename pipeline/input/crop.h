#pragma once

#include "pipeline/frame/frame.h"
#include "pipeline/input/transform.h"

namespace spotter::pipeline {

// A part of the upright frame as a frame of its own, sharing the pixels. It grows by a few pixels where it
// would start between two chroma samples.
Frame cropped(const Frame& frame, Rect region);

}  // namespace spotter::pipeline
