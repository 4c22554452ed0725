#pragma once

#include "pipeline/source/gst.h"
#include "pipeline/source/location.h"

namespace spotter::pipeline {

// A stopped pipeline that reads a location into a decodebin. Its elements belong to it.
struct FrontEnd {
  GstPtr<GstElement> pipeline;
  GstElement* source = nullptr;  // null for a user's own pipeline
  GstElement* decodebin = nullptr;
};

// Opens no connection.
FrontEnd build_front_end(const Location& location, const SourceOptions& options);

GstElement* add_http_source(GstElement* pipeline, const Location& location, const SourceOptions& options);

}  // namespace spotter::pipeline
