#pragma once

#include "pipeline/source/gst.h"

namespace spotter::pipeline {

// FFmpeg keeps a reference picture mapped for writing after it is finished, and GStreamer's decoder base
// class therefore copies each one on its way out. A picture from this pool answers that with a read-only loan
// of its own pixels, and returns to the pool when both are done with it.
GstPtr<GstBufferPool> make_lending_pool();

// Whether a decoder leaves each picture alone once it is out. Some paint the next one over it.
bool can_lend(GstElementFactory* decoder);

}  // namespace spotter::pipeline
