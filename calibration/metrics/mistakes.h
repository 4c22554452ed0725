#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "calibration/metrics/prediction.h"

// What a user would see at a threshold: a detector's boxes judged at IoU 0.5, or a classifier's top class.
// Findings of a class that the labels do not cover cannot be judged, and are passed over by detectors.
namespace spotter::calibration {

struct OperatingPoint {
  float threshold = 0;
  size_t published = 0;
  size_t right = 0;
  size_t objects = 0;

  std::optional<double> precision() const;
  std::optional<double> recall() const;
};

// Precision and recall at the thresholds 0.01, 0.02, ... 0.99.
class ThresholdCurve {
 public:
  ThresholdCurve();

  void add_object();
  void add_finding(float score, bool right);

  const std::vector<OperatingPoint>& points() const { return points_; }
  // The lowest threshold, and so the best recall, that reaches the precision.
  std::optional<OperatingPoint> lowest_with(double precision) const;

 private:
  std::vector<OperatingPoint> points_;
};

struct Mistakes {
  // In a confusion, stands for an object that was missed or a finding of nothing.
  static constexpr int kNothing = -1;

  struct Tally {
    ThresholdCurve curve;
    OperatingPoint point;  // at the threshold that was asked for
  };

  Tally all;
  std::map<int, Tally> classes;
  // The true class and the reported one, to the number of times. A classifier's are at any score.
  std::map<std::pair<int, int>, size_t> confusion;
  // For each prediction, how bad it is: wrong findings by their score, and 1 for each missed object.
  std::vector<double> badness;
};

Mistakes find_mistakes(Task task, const Predictions& predictions, const std::vector<bool>& covered_classes,
                       float threshold);

}  // namespace spotter::calibration
