#include "calibration/evaluation/merit.h"

#include <algorithm>
#include <cmath>

#include "calibration/metrics/agreement.h"
#include "calibration/metrics/matching.h"

namespace spotter::calibration {
namespace {

std::vector<Match> judge(Task task, const std::vector<Finding>& findings, const std::vector<Truth>& truths) {
  if (task != Task::classify) return match_as_coco(findings, truths, 0.5);
  std::vector<Match> matches;
  for (const Finding& finding : findings) {
    const bool right = std::ranges::count(truths, finding.class_index, &Truth::class_index) > 0;
    matches.push_back({right ? Outcome::right : Outcome::wrong});
  }
  return matches;
}

double merit_of(Task task, const Prediction& prediction) {
  const auto& [index, findings, truths] = prediction;
  double merit = 0;
  if (!truths) {
    for (const Finding& finding : findings) merit += finding.score * finding.score;
    return merit;
  }
  const auto matches = judge(task, findings, *truths);
  for (size_t i = 0; i < findings.size(); ++i) {
    const double score = findings[i].score;
    if (matches[i].outcome == Outcome::right) merit += 2 * score;
    if (matches[i].outcome != Outcome::ignored) merit -= score * score;
  }
  return merit;
}

}  // namespace

std::vector<double> merits(Task task, const Predictions& predictions) {
  std::vector<double> result;
  for (const Prediction& prediction : predictions) result.push_back(merit_of(task, prediction));
  return result;
}

std::vector<double> merits_by_mirror(Task task, const Predictions& plain, const Predictions& mirrored) {
  const auto earned = [&](const Prediction& own, const Prediction& other) {
    double merit = 0;
    for (const Finding& finding : own.findings)
      merit += finding.score * (2 * partner_score(task, finding, other.findings) - finding.score);
    return merit;
  };
  std::vector<double> result;
  for (size_t i = 0; i < std::min(plain.size(), mirrored.size()); ++i) {
    // Never below that of finding nothing, or a blind model would pass for a cure.
    result.push_back(std::max(0.0, (earned(plain[i], mirrored[i]) + earned(mirrored[i], plain[i])) / 2));
  }
  return result;
}

std::optional<Estimate> merit_gain(const std::vector<double>& before, const std::vector<double>& after,
                                   Sampling sampling) {
  std::vector<Ratio> old_shares;
  std::vector<Ratio> new_shares;
  for (size_t i = 0; i < before.size(); ++i) {
    const double both = std::abs(before[i]) + std::abs(after[i]);
    old_shares.push_back({before[i], both});
    new_shares.push_back({after[i], both});
  }
  const auto change = estimate_change(old_shares, new_shares, sampling);
  if (!change) return std::nullopt;
  return Estimate{2 * change->value, 2 * change->low, 2 * change->high};
}

}  // namespace spotter::calibration
