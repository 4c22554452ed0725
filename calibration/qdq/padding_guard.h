#pragma once

#include "engine/graph/graph.h"

namespace spotter::calibration {

// OpenVINO's integer convolution gives wrong values along a padded border if its input has a zero point
// for each channel. This puts a Round behind each DequantizeLinear that such a convolution reads. It
// changes no value, as they are whole numbers of steps, but keeps OpenVINO from using that kernel.
// engine::prepare() takes it out again, so it is the last change to a graph.
void guard_padded_convolutions(engine::Graph& graph);

}  // namespace spotter::calibration
