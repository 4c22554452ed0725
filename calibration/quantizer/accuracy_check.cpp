#include "calibration/quantizer/accuracy_check.h"

#include <algorithm>

#include "calibration/metrics/accuracy.h"
#include "calibration/metrics/agreement.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

// Wrong class names score a point or two by chance. The weakest models in use score seven.
constexpr double kLeastBaseline = 0.04;
constexpr size_t kFewestFramesWithFindings = 3;
// However few the frames, no more than this is excused as noise. Weighted agreement has already
// discounted the ties, which are most of the noise.
constexpr double kLargestAllowance = 0.05;
constexpr double kLargestWeightedAllowance = 0.01;

// What a classifier is expected to lose in top-1 where nobody labelled the frames. If FP32's scores are
// the classes' chances, choosing another class costs the difference of their scores: next to nothing in a
// tie, which rounding breaks either way. Some models are timid in all their scores, so the cost is counted
// in FP32's mean lead over its runner-up, and a frame costs at most as much as a plain disagreement.
Estimate weighted_disagreement(const Predictions& reference, const Predictions& found, Sampling sampling) {
  double mean_lead = 0;
  for (const Prediction& frame : reference) {
    const auto& best = frame.findings;
    if (!best.empty()) mean_lead += best[0].score - (best.size() > 1 ? best[1].score : 0);
  }
  mean_lead /= static_cast<double>(reference.size());

  std::vector<Ratio> costs;
  for (size_t i = 0; i < reference.size(); ++i) {
    const auto& wanted = reference[i].findings;
    const auto& chosen = found[i].findings;
    if (wanted.empty()) continue;
    double cost = 1;
    if (!chosen.empty()) {
      const double given_up = wanted[0].score - partner_score(Task::classify, chosen[0], wanted);
      if (given_up < mean_lead) cost = given_up / mean_lead;
      if (chosen[0].class_index == wanted[0].class_index) cost = 0;
    }
    costs.push_back({cost, 1});
  }
  // The first interval suits a few whole costs, the second many small ones. The stricter bounds hold.
  const Estimate share = estimate_share(costs, sampling).value_or(Estimate{});
  const Estimate mean = estimate_mean(costs, sampling).value_or(Estimate{});
  return {mean.value, std::min(std::max(share.low, mean.low), mean.value), std::max(share.high, mean.high)};
}

}  // namespace

// Two of 200 frames are 0.01, although their floating-point difference is a little more.
bool Measurement::meets(double max_drop) const { return drop.value - allowance <= max_drop + 1e-9; }

AccuracyCheck::AccuracyCheck(const NetworkPointer& reference, Dataset frames, Job& job)
    : frames_(std::move(frames)),
      job_(job),
      task_(scoring_task(*reference, frames_)),
      selection_({}, reference->classes()),
      reference_(predict_with(reference, "Checking FP32")) {
  if (frames_.can_score(task_)) accuracy_ = estimate_accuracy(task_, reference_, frames_.sampling());
  if (accuracy_) {
    if (accuracy_->value >= kLeastBaseline) return;
    fail(
        "the FP32 baseline is near zero ({} {:.3f} on {} frames), so any drop would pass. Check that the "
        "card's label file lists the model's classes in order with no line missing or added, that the "
        "dataset uses the same names, and the card's input settings. `spotter doctor` tries these",
        accuracy_name(task_), accuracy_->value, reference_.size());
  }
  const size_t evidence =
      summarize_agreement(compare_frames(task_, reference_, reference_, selection_), frames_.sampling())
          .frames_with_findings;
  if (evidence < kFewestFramesWithFindings) {
    fail(
        "the FP32 model finds something in {} of the {} frames to check on, and {} are needed to prove "
        "anything. Use frames that show what the model detects, or check the card with `spotter doctor`",
        evidence, reference_.size(), kFewestFramesWithFindings);
  }
}

Predictions AccuracyCheck::predict_with(const NetworkPointer& network, const std::string& stage) const {
  const float floor = frames_.can_score(task_) ? kAccuracyFloor : comparison_floor(selection_);
  return predict({network}, frames_, job_, stage, floor).front();
}

Measurement AccuracyCheck::measure(const NetworkPointer& candidate, const std::string& stage) const {
  const Predictions found = predict_with(candidate, stage);
  if (!std::ranges::equal(found, reference_, {}, &Prediction::index, &Prediction::index)) {
    fail("the frames to check on changed while they were being read");
  }
  const Agreement agreement =
      summarize_agreement(compare_frames(task_, reference_, found, selection_), frames_.sampling());
  Measurement result{.labelled = accuracy_.has_value(),
                     .frames = found.size(),
                     .agreement = agreement.agreement,
                     .score_error = agreement.score_error};
  if (accuracy_) {
    result.metric = accuracy_name(task_);
    result.reference = accuracy_->value;
    result.drop = accuracy_change(task_, found, reference_, frames_.sampling()).value_or(Estimate{});
    return result;
  }
  result.reference = 1;
  if (task_ == Task::classify) {
    result.metric = "weighted_agreement";
    result.drop = weighted_disagreement(reference_, found, frames_.sampling());
  } else {
    const Estimate share = agreement.agreement.value_or(Estimate{});
    result.metric = "agreement";
    result.drop = {1 - share.value, 1 - share.high, 1 - share.low};
  }
  result.allowance = std::min(result.drop.value - result.drop.low,
                              task_ == Task::classify ? kLargestWeightedAllowance : kLargestAllowance);
  return result;
}

}  // namespace spotter::calibration
