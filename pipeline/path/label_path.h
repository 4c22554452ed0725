#pragma once

#include <memory>
#include <vector>

#include "pipeline/path/cascade.h"
#include "pipeline/path/path_options.h"
#include "pipeline/path/workspace.h"
#include "pipeline/reuse/report.h"
#include "pipeline/scene/findings.h"

namespace spotter::pipeline {

// The one way from a frame to the labels that are published, scored and audited:
//
//   model -> thresholds -> smoothing -> script -> filters -> tracks -> later stages -> zones and lines
//
// It holds what a stream keeps from frame to frame; the scratch memory is the Workspace's. One thread uses it
// at a time.
class LabelPath {
 public:
  // Throws if the options do not suit the network, as when a threshold names an unknown class, or if the
  // script does not load. `stages` has one for each of options.stages, or none to have them loaded here.
  LabelPath(const Network& network, const PathOptions& options, Stages stages = {});
  ~LabelPath();

  // The workspace's network has the classes of the one that the path was made for, as each of its
  // recalibrated versions has. The findings are valid until the next call. An Error, as from the script,
  // concerns this frame alone.
  const Findings& label(Workspace& workspace, const Frame& frame, WorkerPool* pool = nullptr);
  const Findings& label(Workspace& workspace, const ServedInput& input, WorkerPool* pool = nullptr);

  // The steps of label() after the workspace has loaded. Several frames of a stream may run ahead at once,
  // on any threads and in workspaces of their own, if they are concluded in order. A frame that reuses the
  // work of the last one runs only then. Later stages need the frame itself.
  void run_ahead(Workspace& workspace, WorkerPool* pool = nullptr) const;
  const Findings& conclude(Workspace& workspace, const Frame* frame = nullptr);
  bool needs_frame() const { return !options_.stages.empty(); }

  // Says that the next frame does not follow on from the last. A frame of another epoch or size says so by
  // itself. Tracks last through it, so that a parked car does not appear again after a reconnection.
  void cut();
  // At the stream's end: no labels, and the events of everything leaving.
  const Findings& finish();
  // Goes on with the stream of `earlier`, whose finish() follows. If both have the same options for the scene
  // and the same stages, tracks and counts pass over, and nothing leaves.
  void take_over(LabelPath& earlier);

  const PathOptions& options() const { return options_; }
  const Selection& selection() const { return selection_; }
  // Nothing if reuse is off.
  std::optional<ReuseReport> reuse() const;
  // False once the script's file has changed. Any thread may call it.
  bool is_current() const;

 private:
  struct Steps;

  void notice_cut(const Workspace& workspace);
  void decode(const Workspace& workspace, double now_s);

  PathOptions options_;
  Selection selection_;
  std::unique_ptr<Steps> steps_;
  Findings findings_;
};

}  // namespace spotter::pipeline
