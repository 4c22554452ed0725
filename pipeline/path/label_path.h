#pragma once

#include <memory>
#include <vector>

#include "pipeline/path/workspace.h"

namespace spotter::pipeline {

// What a user asks of a stream's labels.
struct PathOptions {
  Thresholds thresholds;

  bool operator==(const PathOptions&) const = default;
};

// What one frame gave.
struct Findings {
  FrameStamp stamp;
  Size size;  // of the upright frame
  std::vector<Label> labels;
};

// The one way from a frame to the labels that are published, scored and audited. It holds what a stream
// keeps from frame to frame; the scratch memory is the Workspace's. One thread uses it at a time.
class LabelPath {
 public:
  // Throws if the options do not suit the network, as when a threshold names an unknown class.
  LabelPath(const Network& network, const PathOptions& options);
  ~LabelPath();

  // The workspace's network has the classes of the one that the path was made for, as each of its
  // recalibrated versions has. The findings are valid until the next call.
  const Findings& label(Workspace& workspace, const Frame& frame, WorkerPool* pool = nullptr);
  const Findings& label(Workspace& workspace, const ServedInput& input, WorkerPool* pool = nullptr);

  // The last step of label(), after the workspace has loaded and run. Several frames of a stream may run
  // at once in workspaces of their own, if they come here in order.
  const Findings& conclude(const Workspace& workspace);

  const Selection& selection() const { return selection_; }

 private:
  Selection selection_;
  Findings findings_;
};

}  // namespace spotter::pipeline
