#pragma once

#include <span>
#include <vector>

#include "engine/reuse/held_run.h"
#include "pipeline/decode/label.h"
#include "pipeline/decode/thresholds.h"

namespace spotter::pipeline {

// Picks the regions that are computed exactly on a frame, since sampling alone would miss a rare event, and
// those that get the near band.
class Guard {
 public:
  // Of the model's input.
  Guard(int width, int height);

  // Begins a frame with the blocks that moved clearly, and gives their share. The regions are then those
  // where something new has moved lately, and those that were in doubt on the last frame.
  double watch_motion(engine::Mask& moved);
  // Adds the still blocks whose mean level has crept away. A faint object hides in the dead band, pixel by
  // pixel, but unlike noise it moves the mean.
  void watch_drift(const engine::PixelBuffer& input);
  // Adds the candidates whose score is within `doubt` of their threshold. Gives whether the regions grew.
  bool watch_scores(std::span<const Label> candidates, const Selection& published, float doubt);

  // Makes the candidates' surroundings the near regions. Gives whether one from `strong` up lay outside them.
  bool watch_candidates(std::span<const Label> candidates, const Selection& strong);

  std::span<const engine::Region> regions() const { return regions_; }
  std::span<const engine::Region> near_regions() const { return near_; }

 private:
  struct Novelty {
    engine::Region region;
    int until = 0;
  };

  bool was_quiet_around(int x, int y) const;
  engine::Region region_of(const Label& label) const;

  int width_;
  int height_;
  int columns_;
  int rows_;
  int frame_ = 0;
  std::vector<int> last_moved_;  // for each block, the frame
  std::vector<float> levels_;    // for each block, its mean when it last drifted, in the present exposure
  std::vector<float> drifts_;    // of one row
  std::vector<float> ranked_;
  std::vector<Novelty> novelties_;
  std::vector<engine::Region> doubtful_;
  std::vector<engine::Region> regions_;
  std::vector<engine::Region> near_;
};

}  // namespace spotter::pipeline
