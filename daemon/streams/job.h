#pragma once

#include "daemon/streams/stream.h"

namespace spotter::daemon {

// One frame or event of a source. The worker that took it has it alone until it sets `ready`.
struct Stream::Job {
  pipeline::SourceItem item;
  std::shared_ptr<const Recipe> recipe;
  bool live = false;
  Clock::time_point taken;
  std::array<double, kStageNames.size()> stage_s{};
  std::unique_ptr<pipeline::Workspace> workspace;
  std::string error;

  // Guarded by the stream's mutex.
  bool ready = false;
  bool stale = false;  // its source is gone, and it is not published
};

}  // namespace spotter::daemon
