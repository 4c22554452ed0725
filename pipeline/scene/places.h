#pragma once

#include <span>
#include <vector>

#include "pipeline/scene/findings.h"
#include "pipeline/scene/scene_options.h"
#include "pipeline/scene/track.h"

namespace spotter::pipeline {

// Watches tracks enter and exit zones and cross lines.
class Places {
 public:
  explicit Places(const SceneOptions& options);

  // Adds events to `findings`, and sets its counts and the zones of its labels.
  void update(std::span<Track> tracks, double now_s, Findings& findings);

 private:
  void watch_zone(size_t index, Track& track, double now_s, Findings& findings) const;
  void watch_line(size_t index, Track& track, Findings& findings);

  std::vector<Zone> zones_;
  std::vector<Line> lines_;
  Anchor anchor_;
  std::vector<LineCount> crossings_;

  Size frame_;  // for which the outlines are in pixels
  std::vector<std::vector<Point>> polygons_;
  std::vector<std::vector<Point>> line_ends_;
};

}  // namespace spotter::pipeline
