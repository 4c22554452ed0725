#pragma once

#include "pipeline/frame/frame.h"
#include "pipeline/source/gst.h"

namespace spotter::pipeline {

// The raw formats that a Frame can describe. GStreamer converts any other.
GstPtr<GstCaps> frame_caps();

// A frame that points into the sample's buffer.
Frame frame_of_sample(GstSample* sample, Orientation orientation);

// For a value of GStreamer's tag "image-orientation".
Orientation orientation_of_tag(std::string_view tag);

}  // namespace spotter::pipeline
