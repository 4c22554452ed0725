#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/scene/outline.h"

// docs/tracking.md describes these keys. An empty list of classes stands for all.
namespace spotter::pipeline {

struct TrackOptions {
  double appear_s = 0.3;        // how long an object is seen before it is announced
  double leave_s = 2;           // how long it is missed before it has left
  float keep_threshold = 0.1f;  // a finding this confident keeps a track alive, though it is not published

  bool operator==(const TrackOptions&) const = default;
};

struct Zone {
  std::string name;
  Outline outline;
  std::vector<std::string> classes;
  double hold_s = 0.3;  // how long an object is in, or out, before that counts
  double dwell_s = 0;   // a stay this long is an event; 0 for none

  bool operator==(const Zone&) const = default;
};

struct Line {
  std::string name;
  Outline outline;
  std::vector<std::string> classes;

  bool operator==(const Line&) const = default;
};

struct SceneOptions {
  std::vector<std::string> classes;
  Size min_size;
  std::optional<Size> max_size;
  std::vector<Outline> masks;
  Anchor anchor = Anchor::bottom;

  std::optional<TrackOptions> track;  // zones, lines and stages need it
  std::vector<Zone> zones;
  std::vector<Line> lines;

  double smooth_s = 0;  // for classifiers

  bool needs_boxes() const { return track || !masks.empty() || max_size || min_size != Size{}; }
  bool operator==(const SceneOptions&) const = default;
};

inline bool is_among(const std::string& name, const std::vector<std::string>& classes) {
  for (const std::string& wanted : classes) {
    if (wanted == name) return true;
  }
  return classes.empty();
}

}  // namespace spotter::pipeline
