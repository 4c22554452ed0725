#pragma once

#include <span>

#include "pipeline/scene/places.h"
#include "pipeline/scene/tracker.h"

namespace spotter::pipeline {

// Turns each frame's labels into tracks, counts and events.
class Scene {
 public:
  explicit Scene(const SceneOptions& options);

  // First follow() the frame's labels, then add to the tracks what their events should tell, then report().
  std::span<Track> follow(Findings& findings, std::span<const Label> weak, double now_s);
  void report(Findings& findings);

  void cut() { tracker_.cut(); }
  void count_on_from(const Scene& earlier) { tracker_.count_on_from(earlier.tracker_); }
  // Reports that everything leaves.
  void finish(Findings& findings);

 private:
  Tracker tracker_;
  Places places_;
  double now_s_ = 0;
};

}  // namespace spotter::pipeline
