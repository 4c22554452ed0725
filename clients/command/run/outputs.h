#pragma once

#include <filesystem>
#include <optional>

#include "daemon/wire/messages.h"
#include "pipeline/path/label_path.h"
#include "pipeline/scene/stream_clock.h"
#include "pipeline/video/video_writer.h"

// Where `spotter run` puts what it finds.
namespace spotter::clients {

// One line on standard output for each frame and each event.
class MessagePrinter {
 public:
  MessagePrinter(const std::string& stream, const pipeline::Network& network, bool json);

  void print(const pipeline::Findings& findings);
  void print_events(const pipeline::Findings& findings) const;
  std::int64_t frames() const { return frames_; }

 private:
  wire::LabelMessage message_;
  std::int64_t frames_ = 0;
  bool json_;
};

// The video with its labels drawn on it, at the size of its first frame.
class SavedVideo {
 public:
  SavedVideo(const std::filesystem::path& file, pipeline::SceneOptions scene);

  void add(const pipeline::Frame& frame, const pipeline::Findings& findings, double frame_rate);
  void finish() { writer_.finish(); }

 private:
  pipeline::VideoWriter writer_;
  pipeline::SceneOptions scene_;
  pipeline::StreamClock clock_;
  std::optional<pipeline::Size> size_;
};

// Each frame's input as the ONNX file takes it, in FOLDER/FRAME.npy.
class InputDump {
 public:
  InputDump(std::filesystem::path folder, const pipeline::Card& card);

  void add(const pipeline::Workspace& workspace) const;

 private:
  std::filesystem::path folder_;
  engine::PixelInput scaling_;
};

}  // namespace spotter::clients
