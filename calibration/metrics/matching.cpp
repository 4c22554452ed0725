#include "calibration/metrics/matching.h"

#include <algorithm>

namespace spotter::calibration {
namespace {

// In double, as the benchmarks compute it: whole-pixel boxes often land exactly on a threshold.
// For a crowd it is the share of the finding that lies inside.
double overlap_with(const Box& box, const Truth& truth) {
  const auto shared_length = [](double a, double a_length, double b, double b_length) {
    return std::max(std::min(a + a_length, b + b_length) - std::max(a, b), 0.0);
  };
  const double shared = shared_length(box.x, box.width, truth.box.x, truth.box.width) *
                        shared_length(box.y, box.height, truth.box.y, truth.box.height);
  if (shared <= 0) return 0;
  const double area = double{box.width} * box.height;
  return shared / (truth.crowd ? area : area + double{truth.box.width} * truth.box.height - shared);
}

// The eligible object of the finding's class that it overlaps most, or -1.
template <typename Eligible>
int closest_truth(const Finding& finding, std::span<const Truth> truths, double least_iou,
                  const Eligible& eligible) {
  int closest = -1;
  for (int i = 0; i < std::ssize(truths); ++i) {
    if (truths[i].class_index != finding.class_index || !eligible(i)) continue;
    if (const double overlap = overlap_with(finding.box, truths[i]); overlap >= least_iou) {
      least_iou = overlap;
      closest = i;
    }
  }
  return closest;
}

}  // namespace

std::vector<Match> match_as_coco(std::span<const Finding> findings, std::span<const Truth> truths,
                                 double least_iou) {
  std::vector<Match> matches(findings.size());
  std::vector<bool> taken(truths.size());
  for (size_t i = 0; i < findings.size(); ++i) {
    const auto closest_that = [&](bool counts) {
      return closest_truth(findings[i], truths, least_iou,
                           [&](int truth) { return !taken[truth] && truths[truth].counts() == counts; });
    };
    int truth = closest_that(true);
    if (truth < 0) truth = closest_that(false);
    if (truth < 0) continue;
    taken[truth] = !truths[truth].crowd;
    matches[i] = {truths[truth].counts() ? Outcome::right : Outcome::ignored, truth};
  }
  return matches;
}

std::vector<Match> match_as_voc(std::span<const Finding> findings, std::span<const Truth> truths) {
  std::vector<Match> matches(findings.size());
  std::vector<bool> taken(truths.size());
  for (size_t i = 0; i < findings.size(); ++i) {
    int truth = closest_truth(findings[i], truths, 0.5, [&](int other) { return !truths[other].crowd; });
    // VOC has no crowds. One must not claim the objects that stand in front of it.
    if (truth < 0) truth = closest_truth(findings[i], truths, 0.5, [](int) { return true; });
    if (truth < 0 || taken[truth]) continue;
    taken[truth] = truths[truth].counts();
    matches[i] = {truths[truth].counts() ? Outcome::right : Outcome::ignored, truth};
  }
  return matches;
}

}  // namespace spotter::calibration
