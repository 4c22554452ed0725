#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "calibration/metrics/matching.h"

namespace spotter::calibration {

// The findings of one class over all labelled frames, the most confident first.
template <size_t kRules>
struct ClassRanking {
  struct Entry {
    float score = 0;
    std::uint32_t frame = 0;
    std::array<Outcome, kRules> outcomes{};  // under each rule of matching
  };
  std::vector<Entry> entries;
  std::vector<std::uint32_t> object_frames;  // the frame of each object that counts
};

// COCO's average precision, as pycocotools computes it for boxes of all sizes. Classes without
// objects are left out.
class CocoRanking {
 public:
  static constexpr size_t kOverlaps = 10;  // IoU 0.5, 0.55, ... 0.95

  struct ClassPrecision {
    int class_index = 0;
    double ap = 0;
    double ap50 = 0;
    double ap75 = 0;
  };

  explicit CocoRanking(const Predictions& predictions);

  // With weights, each frame counts that many times.
  std::vector<ClassPrecision> classes(std::span<const int> frame_weights = {}) const;
  std::optional<double> map(std::span<const int> frame_weights = {}) const;

 private:
  std::map<int, ClassRanking<kOverlaps>> classes_;
};

// Pascal VOC's average precision at IoU 0.5 for each class that has objects.
struct VocPrecision {
  double all_points = 0;     // since 2010
  double eleven_points = 0;  // of 2007
};
std::map<int, VocPrecision> voc_precision(const Predictions& predictions);

}  // namespace spotter::calibration
