#include "pipeline/path/label_path.h"

namespace spotter::pipeline {

LabelPath::LabelPath(const Network& network, const PathOptions& options)
    : selection_(options.thresholds, network.classes()) {}

LabelPath::~LabelPath() = default;

const Findings& LabelPath::label(Workspace& workspace, const Frame& frame, WorkerPool* pool) {
  workspace.load(frame);
  workspace.run(pool);
  return conclude(workspace);
}

const Findings& LabelPath::label(Workspace& workspace, const ServedInput& input, WorkerPool* pool) {
  workspace.load(input);
  workspace.run(pool);
  return conclude(workspace);
}

const Findings& LabelPath::conclude(const Workspace& workspace) {
  findings_.stamp = workspace.stamp();
  findings_.size = workspace.transform().frame;
  workspace.decode(selection_, findings_.labels);
  return findings_;
}

}  // namespace spotter::pipeline
