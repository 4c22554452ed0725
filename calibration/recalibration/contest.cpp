#include "calibration/recalibration/contest.h"

#include <fmt/core.h>

#include "calibration/metrics/accuracy.h"

namespace spotter::calibration {
namespace {

constexpr size_t kFewestLabelledFrames = 10;
constexpr int kFewestFramesOfClass = 10;
constexpr Sampling kCaptured = Sampling::consecutive;

// Two equally good models never score quite alike. A loss counts if it is certain, which means that its
// whole interval lies above what is accepted, or if it is too large to risk however uncertain.
struct Tolerance {
  double accepted;
  double risked;

  bool exceeded_by(const Estimate& loss) const {
    return loss.low > accepted || loss.value > accepted + risked;
  }
};

Estimate loss_of(const Estimate& gain) { return {-gain.value, -gain.high, -gain.low}; }

std::vector<FrameComparison> against_reference(const Contest& contest, const Predictions& found,
                                               const ContestRules& rules) {
  return compare_frames(rules.task, contest.reference, found, {rules.thresholds, rules.classes});
}

std::string objection_by_reference(const Contest& contest, const ContestRules& rules) {
  const AgreementChange change =
      agreement_change(against_reference(contest, contest.running, rules),
                       against_reference(contest, contest.candidate, rules), kCaptured);
  // From FP32, the candidate must be one that the audit would not call degraded.
  const Tolerance agreement{rules.leaving_float ? 0.05 : 0, 0.05};
  const Tolerance score_error{rules.leaving_float ? 0.1 : 0.002, 0.01};
  if (change.score_error && score_error.exceeded_by(*change.score_error)) {
    return fmt::format("its score error is higher by {:.3f}", change.score_error->value);
  }
  for (const auto& of_class : change.classes) {
    if (of_class.frames < kFewestFramesOfClass || !agreement.exceeded_by(loss_of(of_class.published)))
      continue;
    return fmt::format("its agreement with FP32 on \"{}\" is lower by {:.3f}",
                       rules.classes[of_class.class_index], -of_class.published.value);
  }
  if (change.published && agreement.exceeded_by(loss_of(*change.published))) {
    return fmt::format("its agreement with FP32 is lower by {:.3f}", -change.published->value);
  }
  return {};
}

std::string objection_by_labels(const Contest& contest, const ContestRules& rules) {
  const auto change = accuracy_change(rules.task, contest.running, contest.candidate, kCaptured);
  const Tolerance accuracy{rules.leaving_float ? rules.max_drop : 0, 0.02};
  if (!change || !accuracy.exceeded_by(loss_of(*change))) return {};
  return fmt::format("its {} against the corrected labels is lower by {:.3f}", accuracy_name(rules.task),
                     -change->value);
}

}  // namespace

ContestResult judge_contest(const Contest& contest, const ContestRules& rules) {
  const Contest labelled = part_of(contest, [](const Prediction& frame) { return frame.truths.has_value(); });
  const auto standing_of = [&](Predictions Contest::*model) {
    Standing standing{summarize_agreement(against_reference(contest, contest.*model, rules), kCaptured)};
    if (labelled.reference.size() >= kFewestLabelledFrames) {
      standing.accuracy = estimate_accuracy(rules.task, labelled.*model, kCaptured);
    }
    return standing;
  };
  ContestResult result{labelled.reference.size(), standing_of(&Contest::running),
                       standing_of(&Contest::candidate)};
  const bool by_labels = result.running.accuracy.has_value();
  if (by_labels) result.objection = objection_by_labels(labelled, rules);
  if (result.objection.empty()) {
    result.objection = objection_by_reference(
        part_of(contest, [&](const Prediction& frame) { return !by_labels || !frame.truths; }), rules);
  }
  return result;
}

}  // namespace spotter::calibration
