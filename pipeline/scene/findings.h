#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/decode/label.h"
#include "pipeline/frame/frame.h"
#include "pipeline/scene/summary.h"

namespace spotter::pipeline {

// Something that happened in front of the camera.
struct SceneEvent {
  enum class Kind { appear, leave, enter, exit, dwell, cross, change };
  static constexpr std::array<std::string_view, 7> kNames{"appear", "leave", "enter", "exit",
                                                          "dwell",  "cross", "change"};

  Kind kind = Kind::appear;
  Label label;            // the object as it was last seen, or a classifier's new answer
  std::string place;      // the zone or the line
  double duration_s = 0;  // of the visit, the stay, or a classifier's previous answer
  bool inward = false;    // of a crossing
  std::string previous;   // a classifier's previous answer, if it had one

  std::string_view name() const { return kNames[static_cast<int>(kind)]; }
};

// What one frame gave.
struct Findings {
  FrameStamp stamp;
  Size size;  // of the upright frame
  std::vector<Label> labels;
  std::vector<SceneEvent> events;
  std::vector<ZoneCount> zones;
  std::vector<LineCount> lines;
  std::vector<StageModel> stages;
};

}  // namespace spotter::pipeline
