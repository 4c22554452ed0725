#include "pipeline/reuse/governor.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

// Below what INT8 itself costs common detectors (docs/reuse.md).
constexpr double kScoreErrorBudget = 0.02;
constexpr double kRoomToWiden = 0.75;
constexpr int kPresumedScores = 20;
constexpr int kTrialSamples = 3;
constexpr int kScoresToWiden = 6;
constexpr int kTrialInterval = 4;
constexpr int kSteadyInterval = 30;
constexpr int kEmptyInterval = 60;

// A changed cell costs more than a dense one, since it is compared too.
constexpr double kHeldCost = 1.25;
constexpr double kMostCredit = 24;
constexpr double kCreditPerFrame = 0.02;
constexpr int kRestInDebt = 400;
constexpr int kRestAfterSceneChange = 40;

}  // namespace

int Governor::dead_band() const { return rest_ > 0 ? 0 : kLadder[rung_]; }

bool Governor::wants_sample(bool has_findings) const {
  const int interval = !has_findings              ? kEmptyInterval
                       : samples_ < kTrialSamples ? kTrialInterval
                                                  : kSteadyInterval;
  return frames_since_sample_ >= interval;
}

float Governor::doubt() const { return static_cast<float>(std::clamp(3 * evidence_.error(), 0.04, 0.12)); }

void Governor::move_to(int rung) {
  rung_ = rung;
  evidence_ = {};
  samples_ = clean_scores_ = frames_since_sample_ = 0;
}

void Governor::ran_dense(bool has_findings) {
  credit_ = std::min(credit_ + kCreditPerFrame, kMostCredit);
  rest_ = std::max(rest_ - 1, 0);
  // The first rung is tried as soon as there is something to compare, and later each time that it has failed.
  if (rung_ == 0 && has_findings && ++clean_scores_ >= 2 << std::min(2 * failures_[1], 8)) move_to(1);
}

void Governor::ran_held(double work) {
  ++frames_since_sample_;
  credit_ = std::min(credit_ + kCreditPerFrame + 1 - work * kHeldCost, kMostCredit);
  if (credit_ < 0) rest_ = kRestInDebt;
}

void Governor::sampled(const Comparison& comparison) {
  frames_since_sample_ = 0;
  credit_ -= 1;
  evidence_ += comparison;
  if (comparison.scores == 0 && comparison.disagreements == 0) return;
  ++samples_;
  // One lost box among a few scores does not show that the mean is over the budget.
  const bool over_budget = evidence_.error(kPresumedScores, kScoreErrorBudget / 2) > kScoreErrorBudget;
  if (comparison.disagreements > 0 || over_budget) {
    ++failures_[rung_];
    move_to(std::max(rung_ - 1, 0));
    // The narrower band was tried on the way up.
    samples_ = kTrialSamples;
    return;
  }
  clean_scores_ += comparison.scores;
  const int next = std::min<int>(rung_ + 1, kLadder.size() - 1);
  const int patience = 1 << std::min(failures_[next], 5);
  if (next > rung_ && samples_ >= kTrialSamples * patience && clean_scores_ >= kScoresToWiden * patience &&
      evidence_.error() < kScoreErrorBudget * kRoomToWiden) {
    return move_to(next);
  }
  if (evidence_.scores + evidence_.weak_scores > 200) {
    evidence_ = {0,
                 0,
                 evidence_.scores / 2,
                 evidence_.score_change / 2,
                 evidence_.weak_scores / 2,
                 evidence_.weak_change / 2};
  }
}

void Governor::scene_changed() {
  rest_ = kRestAfterSceneChange;
  failures_ = {};
  move_to(0);
}

void Governor::light_changed() {
  failures_ = {};
  move_to(rung_ / 2);
}

}  // namespace spotter::pipeline
