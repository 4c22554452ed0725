#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "daemon/streams/stream.h"

namespace spotter::daemon {

// A frame with the labels that were published for it.
struct Snapshot {
  pipeline::Frame frame;
  pipeline::Findings findings;
  std::int64_t seq = 0;
};

// Keeps a stream's latest frame while somebody watches, and does nothing otherwise.
class Viewfinder final : public FrameObserver {
 public:
  void observe(const ServedFrame& served) override;

  // These two are for the service's thread. The first look may find nothing yet.
  std::shared_ptr<const Snapshot> look();
  void let_go_if_unwatched();

 private:
  std::chrono::steady_clock::time_point looked_at_;
  std::atomic<bool> watched_{false};
  std::mutex mutex_;  // guards latest_
  std::shared_ptr<const Snapshot> latest_;
};

// One line of JSON with the labels and the scene's outlines, and then a JPEG of at most `side` pixels a side.
std::string encode_snapshot(const Snapshot& snapshot, const pipeline::SceneOptions& scene, int side);

}  // namespace spotter::daemon
