#pragma once

#include <gst/gst.h>

namespace spotter::pipeline {

// Makes a video parser report the matrix and range that the bitstream states, as FFmpeg does, and the
// container's only where the bitstream is silent. By themselves parsers trust the container, and qtdemux
// 1.22 reads every MP4 file as limited range, which turns a phone's dark picture black.
void prefer_bitstream_colour(GstElement* parser);

}  // namespace spotter::pipeline
