#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/network/network.h"
#include "pipeline/path/path_options.h"
#include "pipeline/scene/findings.h"

namespace spotter::pipeline {

struct Track;

ModelId id_of(const Network& network);

// Runs the model of a later stage. The daemon has its own kind, which the auditor watches.
class Stage {
 public:
  virtual ~Stage() = default;

  struct Answer {
    std::shared_ptr<const Network> network;
    const std::vector<Label>& labels;  // valid until the next call
  };
  virtual Answer classify(const Frame& crop) = 0;
  // The model that the next crop will run on.
  virtual std::shared_ptr<const Network> network() const = 0;
};

using Stages = std::vector<std::shared_ptr<Stage>>;

// Refuses a detector.
void check_stage_network(const Network& network);

// Gives crops of tracked objects to the later stages, once in a while for each track.
class Cascade {
 public:
  // With no `stages`, it loads and runs the models itself.
  Cascade(std::vector<StageOptions> options, Stages stages);

  // Puts the newest verdicts into the tracks' and the frame's labels.
  void apply(const Frame& frame, std::span<Track> tracks, double now_s, Findings& findings);

 private:
  void ask_stage(size_t index, const Frame& frame, std::span<Track> tracks, double now_s);

  std::vector<StageOptions> options_;
  Stages stages_;
  std::vector<std::int64_t> crops_;  // so far, of each stage
  std::vector<Track*> due_;          // kept for its memory
};

}  // namespace spotter::pipeline
