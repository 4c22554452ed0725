#include "calibration/metrics/mistakes.h"

#include <algorithm>
#include <array>

#include "calibration/metrics/matching.h"
#include "pipeline/decode/overlap.h"

namespace spotter::calibration {
namespace {

constexpr double kRightIou = 0.5;

class MistakeCounter {
 public:
  MistakeCounter(const std::vector<bool>& covered, float threshold)
      : covered_(covered), threshold_(threshold) {
    mistakes_.all.point.threshold = threshold;
  }

  void add(Task task, const Prediction& prediction) {
    mistakes_.badness.push_back(0);
    if (!prediction.truths) return;
    (task == Task::classify) ? add_picture(prediction.findings, *prediction.truths)
                             : add_scene(prediction.findings, *prediction.truths);
  }

  Mistakes finish() { return std::move(mistakes_); }

 private:
  std::array<Mistakes::Tally*, 2> tallies_of(int class_index) {
    Mistakes::Tally& own = mistakes_.classes[class_index];
    own.point.threshold = threshold_;
    return {&mistakes_.all, &own};
  }

  void add_object(int class_index) {
    for (Mistakes::Tally* tally : tallies_of(class_index)) {
      tally->curve.add_object();
      ++tally->point.objects;
    }
  }

  void add_finding(const Finding& finding, bool right) {
    for (Mistakes::Tally* tally : tallies_of(finding.class_index)) {
      tally->curve.add_finding(finding.score, right);
      tally->point.published += finding.score >= threshold_;
      tally->point.right += finding.score >= threshold_ && right;
    }
  }

  void add_picture(const std::vector<Finding>& findings, const std::vector<Truth>& truths) {
    const int found = findings.empty() ? Mistakes::kNothing : findings.front().class_index;
    const bool right = std::ranges::count(truths, found, &Truth::class_index) > 0;
    const int wanted = right ? found : truths.front().class_index;
    add_object(wanted);
    ++mistakes_.confusion[{wanted, found}];
    if (findings.empty()) return;
    add_finding(findings.front(), right);
    if (!right) mistakes_.badness.back() = findings.front().score;
  }

  void add_scene(const std::vector<Finding>& findings, const std::vector<Truth>& truths) {
    const auto matches = match_as_coco(findings, truths, kRightIou);
    std::vector<bool> found(truths.size());
    std::vector<Finding> wrong;
    for (size_t i = 0; i < findings.size(); ++i) {
      const Finding& finding = findings[i];
      if (matches[i].outcome == Outcome::ignored || !covered_[finding.class_index]) continue;
      add_finding(finding, matches[i].outcome == Outcome::right);
      if (finding.score < threshold_) continue;
      if (matches[i].outcome == Outcome::wrong) {
        wrong.push_back(finding);
      } else {
        found[matches[i].truth] = true;
        ++mistakes_.confusion[{finding.class_index, finding.class_index}];
      }
    }
    for (size_t i = 0; i < truths.size(); ++i) {
      if (!truths[i].counts()) continue;
      add_object(truths[i].class_index);
      if (!found[i]) add_missed(truths[i], wrong);
    }
    for (const Finding& finding : wrong) {
      ++mistakes_.confusion[{Mistakes::kNothing, finding.class_index}];
      mistakes_.badness.back() += finding.score;
    }
  }

  // A wrong finding in the object's place explains it, and leaves the list.
  void add_missed(const Truth& truth, std::vector<Finding>& wrong) {
    const auto in_place = std::ranges::find_if(wrong, [&](const Finding& finding) {
      return finding.class_index != truth.class_index && pipeline::iou(finding.box, truth.box) >= kRightIou;
    });
    const bool confused = in_place != wrong.end();
    ++mistakes_.confusion[{truth.class_index, confused ? in_place->class_index : Mistakes::kNothing}];
    mistakes_.badness.back() += 1 + (confused ? in_place->score : 0);
    if (confused) wrong.erase(in_place);
  }

  const std::vector<bool>& covered_;
  float threshold_;
  Mistakes mistakes_;
};

std::optional<double> share_of(size_t part, size_t whole) {
  return whole > 0 ? std::optional(1.0 * part / whole) : std::nullopt;
}

}  // namespace

std::optional<double> OperatingPoint::precision() const { return share_of(right, published); }
std::optional<double> OperatingPoint::recall() const { return share_of(right, objects); }

ThresholdCurve::ThresholdCurve() {
  for (int percent = 1; percent < 100; ++percent) points_.push_back({percent / 100.0f});
}

void ThresholdCurve::add_object() {
  for (OperatingPoint& point : points_) ++point.objects;
}

void ThresholdCurve::add_finding(float score, bool right) {
  for (OperatingPoint& point : points_) {
    if (score < point.threshold) break;
    ++point.published;
    point.right += right;
  }
}

std::optional<OperatingPoint> ThresholdCurve::lowest_with(double precision) const {
  const auto point =
      std::ranges::find_if(points_, [&](const auto& at) { return at.precision() >= precision; });
  return point == points_.end() ? std::nullopt : std::optional(*point);
}

Mistakes find_mistakes(Task task, const Predictions& predictions, const std::vector<bool>& covered_classes,
                       float threshold) {
  MistakeCounter counter(covered_classes, threshold);
  for (const Prediction& prediction : predictions) counter.add(task, prediction);
  return counter.finish();
}

}  // namespace spotter::calibration
