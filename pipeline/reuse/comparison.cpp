#include "pipeline/reuse/comparison.h"

#include <algorithm>
#include <cmath>

namespace spotter::pipeline {
namespace {

constexpr float kWeakest = 0.1f;
// A label this far above its threshold on one side must pass on the other.
constexpr float kThresholdMargin = 0.1f;

// The nearest in score, since all candidates are compared and a weak one may lie on a strong one.
float partner_score(const Label& label, std::span<const Label> others) {
  float best = 0;
  for (const Label& other : others) {
    if (other.class_index != label.class_index || (label.box && !are_in_one_place(*label.box, *other.box)))
      continue;
    if (std::abs(other.confidence - label.confidence) < std::abs(best - label.confidence))
      best = other.confidence;
  }
  return best;
}

}  // namespace

void Comparison::add(std::span<const Label> dense, std::span<const Label> reused,
                     const Selection& published) {
  for (const bool is_dense : {true, false}) {
    for (const Label& label : is_dense ? dense : reused) {
      const float threshold = published.threshold(label.class_index);
      if (label.confidence < std::min(kWeakest, threshold + kThresholdMargin)) continue;
      const float partner = partner_score(label, is_dense ? reused : dense);
      const bool sure = label.confidence >= kConfidentScore;
      const bool clearly_published = label.confidence >= threshold + kThresholdMargin;
      findings += sure || clearly_published ? 1 : 0;
      disagreements += (sure && partner < kPartnerScore) ||
                               (clearly_published && partner < threshold - kThresholdMargin / 2)
                           ? 1
                           : 0;
      if (!is_dense) continue;
      const float change = std::abs(label.confidence - partner);
      if (label.confidence >= kPartnerScore) {
        ++scores;
        score_change += change;
      } else {
        ++weak_scores;
        // Suppression often swaps one weak box for another, which is no change of score.
        weak_change += std::min(change, kLowestPartnerScore);
      }
    }
  }
}

Comparison& Comparison::operator+=(const Comparison& other) {
  findings += other.findings;
  disagreements += other.disagreements;
  scores += other.scores;
  score_change += other.score_change;
  weak_scores += other.weak_scores;
  weak_change += other.weak_change;
  return *this;
}

void Comparison::halve() {
  *this = {findings / 2, disagreements / 2, scores / 2, score_change / 2, weak_scores / 2, weak_change / 2};
}

double Comparison::error(int presumed, double each) const {
  return std::max(
      (score_change + presumed * each) / std::max(scores + presumed, 1),
      (score_change + weak_change + presumed * each) / std::max(scores + weak_scores + presumed, 1));
}

}  // namespace spotter::pipeline
