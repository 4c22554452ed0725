#pragma once

#include <filesystem>
#include <memory>

#include "pipeline/frame/picture.h"

namespace spotter::pipeline {

// Writes an H.264 MP4 file, which takes its name only when it is whole.
class VideoWriter {
 public:
  // Throws if the file cannot be written or a plug-in is missing.
  explicit VideoWriter(std::filesystem::path file);
  // Without finish(), it leaves nothing behind.
  ~VideoWriter();

  // All pictures have one size, with even sides. A frame rate of 0 is an unknown one.
  void write(RgbPicture picture, double time_s, double frame_rate);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::pipeline
