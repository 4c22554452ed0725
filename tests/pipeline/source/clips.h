#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "pipeline/source/gst.h"
#include "pipeline/source/source.h"
#include "tests/support/test_files.h"

namespace spotter::pipeline {

inline constexpr const char* kH264 = "x264enc speed-preset=ultrafast threads=1 ! h264parse";

inline std::string test_pattern(int frames, Size size = {64, 48},
                                const std::string& more_caps = "format=I420") {
  return fmt::format("videotestsrc num-buffers={} ! video/x-raw,width={},height={},framerate=30/1,{}", frames,
                     size.width, size.height, more_caps);
}

// Runs a pipeline description into a file.
inline std::string record(const std::string& description, const std::filesystem::path& path) {
  start_gstreamer();
  const std::string whole = fmt::format("{} ! filesink location=\"{}\"", description, path.string());
  const GstPtr<GstElement> pipeline(
      GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(whole.c_str(), nullptr))));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto end = wait_for_end(pipeline.get(), 60 * GST_SECOND);
  EXPECT_TRUE(end && GST_MESSAGE_TYPE(end.get()) == GST_MESSAGE_EOS) << whole;
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  return path;
}

inline std::vector<Frame> read_frames(const SourceOptions& options, size_t most = SIZE_MAX) {
  Source source(options);
  std::vector<Frame> frames;
  while (frames.size() < most) {
    auto frame = source.next();
    if (!frame) break;
    frames.push_back(std::move(*frame));
  }
  return frames;
}

inline Frame first_frame(const std::string& location) { return read_frames({location}, 1).at(0); }

}  // namespace spotter::pipeline
