#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace spotter::pipeline {

enum class Transport { tcp, udp };

struct SourceOptions {
  // A path, a URI (file, rtsp, rtsps, http, https), a device such as /dev/video0, or "gst:" and a
  // GStreamer pipeline description. It may hold a password: show only printable_location().
  std::string location;
  std::filesystem::path base_folder;  // where a relative path starts; empty for the current folder

  bool loop = false;      // a file starts again at its end
  bool realtime = false;  // a file plays at its own pace, and drops frames as a camera does
  double max_fps = 0;     // 0 for every frame

  std::string user;
  std::string password;
  Transport transport = Transport::tcp;
  int latency_ms = 100;  // how long RTSP over UDP waits for a late packet

  bool reconnect = true;      // a live source that fails or ends comes back; otherwise that is its end
  bool wait_at_start = true;  // otherwise a live source that is absent at the start has failed
  double connect_timeout_s = 4;
  double silence_timeout_s = 5;

  int decoder_threads = 1;
  bool hardware_decoding = true;

  bool operator==(const SourceOptions&) const = default;
};

// The location without user name, password and query values.
std::string printable_location(std::string_view location);

}  // namespace spotter::pipeline
