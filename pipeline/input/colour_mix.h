#pragma once

#include "pipeline/frame/frame.h"
#include "pipeline/input/row_kernels.h"

namespace spotter::pipeline {

// From the sample values of a frame's components to 8-bit channels in the given order.
ColourMix colour_mix(const FrameFormat& format, ChannelOrder order);

}  // namespace spotter::pipeline
