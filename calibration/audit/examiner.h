#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calibration/evaluation/channel_check.h"
#include "calibration/sampling/sighting.h"
#include "pipeline/path/label_path.h"

namespace spotter::calibration {

bool has_script(const pipeline::Network& network, const pipeline::PathOptions& options);

// The models and memory of the audit, which streams share. One thread uses it.
class Workbench {
 public:
  std::shared_ptr<pipeline::Workspace> reference_of(const pipeline::Network& network);
  std::shared_ptr<pipeline::Workspace> workspace_of(const NetworkPointer& network);

 private:
  std::map<std::string, std::weak_ptr<pipeline::Workspace>> references_;
  std::map<const pipeline::Network*, std::weak_ptr<pipeline::Workspace>> served_;
};

// Runs one stream's reference, and its own model where needed, on what the stream was served.
class FrameExaminer {
 public:
  // Throws if the reference cannot be loaded or does not match.
  FrameExaminer(const NetworkPointer& network, const pipeline::PathOptions& options, Workbench& workbench);

  const pipeline::Network& reference() const { return *reference_->network(); }

  struct Findings {
    std::vector<Finding> served;
    std::vector<Finding> reference;
  };
  Findings examine(const Sighting& sighting);

  std::vector<float> saturation(const pipeline::ServedInput& input);

  // Runs the reference with red and blue exchanged. Gives the verdict once there have been enough frames.
  std::optional<ChannelCheck> try_other_order(const pipeline::ServedInput& input,
                                              const std::vector<Finding>& found);

 private:
  std::shared_ptr<pipeline::Workspace> reference_;
  std::shared_ptr<pipeline::Workspace> own_;
  bool has_script_;
  pipeline::LabelPath path_;
  std::vector<double> own_order_merits_;
  std::vector<double> other_order_merits_;
};

}  // namespace spotter::calibration
