#pragma once

#include <functional>
#include <optional>

#include "pipeline/path/label_path.h"

namespace spotter::clients {

// Keeps every worker busy with one stream. Each lane takes a whole frame, which wastes less than sharing each
// layer does; a single lane shares them, and has the lowest latency.
struct Lanes {
  const pipeline::LabelPath& path;
  // Gives nothing at the end.
  std::function<std::optional<pipeline::Frame>()> next_frame;
  // In the order of the frames, one at a time, after the path has run ahead.
  std::function<void(const pipeline::Frame&, pipeline::Workspace&)> conclude;

  void run(const std::shared_ptr<const pipeline::Network>& network, WorkerPool& pool, int count) const;
};

}  // namespace spotter::clients
