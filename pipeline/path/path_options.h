#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/decode/thresholds.h"
#include "pipeline/scene/scene_options.h"
#include "pipeline/script/script_options.h"

namespace spotter::pipeline {

// Whether work on what did not change since the last frame is saved.
enum class Reuse { off, automatic };
inline constexpr std::array<std::string_view, 2> kReuseNames{"off", "auto"};

// A later stage of a cascade: a classifier for the crops of tracked objects.
struct StageOptions {
  std::string name;
  std::filesystem::path model;
  std::vector<std::string> classes;  // of the objects; empty for all
  Thresholds thresholds;
  double every_s = 1;   // for each track
  float margin = 0.1f;  // added on each side of the box, as a share of it
  int max_crops = 4;    // in one frame

  bool operator==(const StageOptions&) const = default;
};

// What a user asks of a stream's labels. The defaults suit pictures that have nothing to do with each other.
struct PathOptions {
  Thresholds thresholds;
  Reuse reuse = Reuse::off;
  ScriptOptions script;
  SceneOptions scene;
  std::vector<StageOptions> stages;

  // For judging models on single frames of this stream: its script, and nothing that remembers.
  PathOptions for_comparing(Thresholds wanted) const {
    return {.thresholds = std::move(wanted), .script = script};
  }
  bool operator==(const PathOptions&) const = default;
};

}  // namespace spotter::pipeline
