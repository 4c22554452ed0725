#pragma once

#include <vector>

#include "pipeline/scene/scene_options.h"

namespace spotter::pipeline {

// Drops labels by their class, their size and the masks.
class LabelFilter {
 public:
  explicit LabelFilter(SceneOptions options) : options_(std::move(options)) {}

  void apply(std::vector<Label>& labels, Size frame);

 private:
  bool admits(const Label& label) const;

  SceneOptions options_;
  Size frame_;  // for which the masks are in pixels
  std::vector<std::vector<Point>> masks_;
};

}  // namespace spotter::pipeline
