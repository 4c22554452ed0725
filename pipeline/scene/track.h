#pragma once

#include <optional>
#include <vector>

#include "pipeline/scene/box_motion.h"

namespace spotter::pipeline {

// One object from frame to frame. Times are the StreamClock's.
struct Track {
  struct InZone {
    bool inside = false;                // as announced
    std::optional<double> otherwise_s;  // since when the object has been on the other side
    double entered_s = 0;
    bool dwelt = false;
  };

  // Where the object last stood clear of a line, in fractions of the frame.
  struct BesideLine {
    int side = 0;  // 1 on the right, -1 on the left, 0 before it has been on either
    Point point;
  };

  struct InStage {
    std::optional<double> asked_s;
    std::optional<Label::Verdict> verdict;
  };

  BoxMotion motion;  // in fractions of the frame, so that a change of size costs no track
  Label label;       // the last one that was published; its `track` is 0 until the object has appeared
  Box box;           // in pixels, where it was last seen, however weakly
  double first_seen_s = 0;
  double last_seen_s = 0;

  // In the current frame.
  bool seen = false;
  int published = -1;  // its place among the labels
  bool appears = false;
  bool leaves = false;

  std::vector<InZone> zones;
  std::vector<BesideLine> lines;
  std::vector<InStage> stages;

  std::int64_t id() const { return label.track; }
};

}  // namespace spotter::pipeline
