#pragma once

#include <map>
#include <string>
#include <vector>

namespace spotter::pipeline {

// Which findings a user wants. A confidence equal to its threshold passes.
struct Thresholds {
  float standard = 0.5f;                   // for each class that has none of its own
  std::map<std::string, float> per_class;  // by class name
  // What a classifier reports when its top class stays below the threshold. Empty: nothing.
  std::string fallback = "otherwise";
  int max_boxes = 300;  // a detector reports the most confident
  int top_classes = 1;  // a classifier reports those of its best classes that pass

  // For scoring and comparing models: everything from `threshold` up, and no fallback.
  static Thresholds for_scoring(float threshold = 0.001f, int max_boxes = 100, int top_classes = 5) {
    return {threshold, {}, "", max_boxes, top_classes};
  }
  bool operator==(const Thresholds&) const = default;
};

// Thresholds settled for one model's classes, once, before the first frame.
class Selection {
 public:
  // A name in `per_class` that is not among `classes` is an Error.
  Selection(Thresholds thresholds, const std::vector<std::string>& classes);

  const Thresholds& thresholds() const { return thresholds_; }
  float threshold(int class_index) const { return by_class_[class_index]; }
  float lowest() const { return lowest_; }

 private:
  Thresholds thresholds_;
  std::vector<float> by_class_;
  float lowest_ = 0;
};

}  // namespace spotter::pipeline
