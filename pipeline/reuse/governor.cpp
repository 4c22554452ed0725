#include "pipeline/reuse/governor.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

// About what INT8 itself costs common detectors where it does best.
constexpr double kScoreErrorBudget = 0.02;
constexpr double kRoomToWiden = 0.9;
constexpr int kPresumedScores = 12;
constexpr int kRememberedScores = 200;
constexpr int kTrialSamples = 3;
constexpr int kScoresToWiden = 6;
constexpr int kScoresToSettle = 12;
// Below this share of the work, a wider band would risk more than it can save.
constexpr double kWorkWorthSaving = 0.2;
constexpr double kWorkOfAPoorBand = 0.8;

// A sample renews what is held, and errors take some frames to gather again. So a band's samples come further
// and further apart.
constexpr int kFirstInterval = 4;
constexpr int kUnsettledInterval = 12;
constexpr int kSteadyInterval = 48;
constexpr int kEmptyInterval = 60;

constexpr int kHighestLookoutRung = 3;
constexpr int kEmptyFramesBeforeLookout = 3;

// A crowd always has a near miss, so their samples are rationed.
constexpr int kNearMissFrames = 3;
constexpr double kMostChecks = 12;
constexpr double kChecksPerFrame = 0.02;

// For comparing the input, and for the layers' masks.
constexpr double kCostOfLooking = 0.15;
constexpr double kMostCredit = 24;
constexpr double kCreditPerFrame = 0.015;
// A busy moment is soon over, so the first rest is short. It doubles while the debts keep coming.
constexpr int kFirstRestInDebt = 50;
constexpr int kMostRestDoublings = 3;
constexpr double kCreditAfterDebt = 2;
// Findings are not put at risk for nothing, as while something large passes.
constexpr int kPoorFramesBeforePause = 3;
constexpr int kPause = 16;
constexpr int kRestAfterSceneChange = 40;

}  // namespace

int Governor::dead_band() const { return rest_ > 0 ? 0 : kLadder[on_lookout() ? lookout_rung_ : rung_]; }

bool Governor::on_lookout() const {
  return lookout_rung_ > rung_ && empty_frames_ >= kEmptyFramesBeforeLookout;
}

bool Governor::wants_sample() const {
  return is_sample_due() || (near_misses_ >= kNearMissFrames && checks_ >= 1);
}

bool Governor::is_sample_due() const {
  if (looked_out_ && sight_.candidates) return true;
  if (!sight_.findings) return frames_since_sample_ >= kEmptyInterval;
  // A stream that seems over the budget, or has shown little, is watched closely until that is settled.
  if (evidence_.error() > kScoreErrorBudget || poor_frames_ > 0)
    return frames_since_sample_ >= kFirstInterval;
  if (on_trial_) return frames_since_sample_ >= kFirstInterval << std::min(samples_, 2);
  return frames_since_sample_ >= (clean_scores_ < kScoresToSettle ? kUnsettledInterval : kSteadyInterval);
}

float Governor::doubt() const { return static_cast<float>(std::clamp(3 * evidence_.error(), 0.04, 0.12)); }

void Governor::move_to(int rung) {
  // A narrower band was tried on the way up.
  on_trial_ = rung > rung_;
  rung_ = rung;
  evidence_ = {};
  samples_ = clean_scores_ = frames_since_sample_ = 0;
}

void Governor::note(Sight sight) {
  sight_ = sight;
  empty_frames_ = sight.candidates ? 0 : std::min(empty_frames_ + 1, kEmptyFramesBeforeLookout);
  near_misses_ = sight.near_miss ? near_misses_ + 1 : 0;
  checks_ = std::min(checks_ + kChecksPerFrame, kMostChecks);
}

void Governor::ran_dense(Sight sight) {
  note({sight.candidates, sight.findings});
  credit_ = std::min(credit_ + kCreditPerFrame, kMostCredit);
  rest_ = std::max(rest_ - 1, 0);
  // The first rung is tried as soon as there is something to compare, and later each time that it has failed.
  if (rung_ == 0 && sight.findings && ++clean_scores_ >= 2 << std::min(3 * failures_[1], 9)) move_to(1);
}

void Governor::ran_held(double work, Sight sight) {
  looked_out_ = on_lookout();
  note(sight);
  ++frames_since_sample_;
  if (!looked_out_) work_ += (work - work_) / 8;
  const double cost = kCostOfLooking + work;
  credit_ = std::min(credit_ + kCreditPerFrame + 1 - cost, kMostCredit);
  poor_frames_ = work > kWorkOfAPoorBand && sight.findings ? poor_frames_ + 1 : 0;
  if (poor_frames_ >= kPoorFramesBeforePause && !on_trial_) {
    rest_ = kPause;
    poor_frames_ = 0;
  }
  if (credit_ >= kMostCredit / 2) debts_ = 0;
  if (credit_ >= 0) return;
  rest_ = kFirstRestInDebt << debts_;
  debts_ = std::min(debts_ + 1, kMostRestDoublings);
  credit_ = kCreditAfterDebt;
}

void Governor::sampled(const Comparison& comparison) {
  if (!is_sample_due()) checks_ = std::max(checks_ - 1, 0.0);
  frames_since_sample_ = near_misses_ = 0;
  credit_ -= 1;
  if (comparison.scores > 0) empty_frames_ = 0;
  judge_lookout(comparison);
  if (!looked_out_) judge_rung(comparison);
}

void Governor::judge_lookout(const Comparison& comparison) {
  const int rung = looked_out_ ? lookout_rung_ : rung_;
  // The weaker what the lookout has noticed, the better.
  const bool is_evidence =
      sight_.candidates && comparison.scores + (looked_out_ ? comparison.weak_scores : 0) > 0;
  if (comparison.disagreements > 0) {
    lookout_rung_ = std::clamp(rung - 1, 0, lookout_rung_);
    lookout_samples_ = 0;
  } else if (is_evidence && rung >= lookout_rung_ && ++lookout_samples_ == kTrialSamples) {
    lookout_rung_ = std::min(rung + 1, kHighestLookoutRung);
    lookout_samples_ = 0;
  }
}

void Governor::judge_rung(const Comparison& comparison) {
  // An empty scene is no evidence.
  if (comparison.scores == 0 && comparison.disagreements == 0) return;
  evidence_ += comparison;
  ++samples_;
  // One lost box among a few scores does not show that the mean is over the budget.
  const bool over_budget = evidence_.error(kPresumedScores, kScoreErrorBudget / 2) > kScoreErrorBudget;
  if (comparison.disagreements > 0 || over_budget) {
    // A band that saved little is in less of a hurry to be tried again.
    failures_[rung_] = std::min(failures_[rung_] + (work_ > kWorkOfAPoorBand ? 2 : 1), 5);
    return move_to(std::max(rung_ - 1, 0));
  }
  clean_scores_ += comparison.scores;
  const auto has_passed = [&](int times) {
    return samples_ >= kTrialSamples * times && clean_scores_ >= kScoresToWiden * times;
  };
  if (has_passed(1)) on_trial_ = false;
  const int next = rung_ + 1;
  if (next < std::ssize(kLadder) && has_passed(1 << failures_[next]) && work_ > kWorkWorthSaving &&
      evidence_.error() < kScoreErrorBudget * kRoomToWiden) {
    return move_to(next);
  }
  if (evidence_.scores + evidence_.weak_scores > kRememberedScores) evidence_.halve();
}

void Governor::scene_changed() {
  rest_ = kRestAfterSceneChange;
  failures_ = {};
  lookout_rung_ = lookout_samples_ = 0;
  move_to(0);
}

void Governor::light_changed() {
  failures_ = {};
  lookout_rung_ /= 2;
  move_to(rung_ / 2);
  on_trial_ = true;
}

}  // namespace spotter::pipeline
