#pragma once

#include <array>

#include "pipeline/reuse/comparison.h"

namespace spotter::pipeline {

// What a frame's candidates amount to.
struct Sight {
  bool candidates = false;  // anything from a little below the thresholds up
  bool findings = false;    // strong enough to be evidence
  bool near_miss = false;   // just below its threshold
};

// Decides a stream's dead band. It goes by frame counts and counted work, never by the clock, so a file
// gives the same labels on every run.
//
// There are two bands. One must keep scores within the budget. The lookout's serves while there are no
// candidates, and so no scores to keep: it need only notice the first, whose frame is then run dense.
class Governor {
 public:
  // Near candidates, in eighths of a step (engine::Tolerance). 0 means dense execution.
  int dead_band() const;
  bool on_lookout() const;
  // Whether the frame of the last ran_held() is to be run dense too.
  bool wants_sample() const;
  // How far reuse may move a score, by what the samples showed.
  float doubt() const;

  void ran_dense(Sight sight);
  // `work` is a share of a dense frame's.
  void ran_held(double work, Sight sight);
  void sampled(const Comparison& comparison);
  // Much of the picture moved at once.
  void scene_changed();
  // The light is no longer that in which the dead band was earned.
  void light_changed();

 private:
  static constexpr std::array kLadder{0, 2, 3, 4, 6, 8, 11, 16, 22};

  void move_to(int rung);
  void note(Sight sight);
  bool is_sample_due() const;
  void judge_lookout(const Comparison& comparison);
  void judge_rung(const Comparison& comparison);

  int rung_ = 0;
  std::array<int, kLadder.size()> failures_{};
  // Since the stream came to this rung. Older samples fade.
  Comparison evidence_;
  int samples_ = 0;
  int clean_scores_ = 0;
  double work_ = 1;  // of recent frames
  bool on_trial_ = false;

  int lookout_rung_ = 0;
  int lookout_samples_ = 0;

  // Of the last frame.
  Sight sight_;
  bool looked_out_ = false;
  int frames_since_sample_ = 0;
  int empty_frames_ = 0;  // in a row
  int poor_frames_ = 0;   // in a row, with findings and hardly any work saved
  int near_misses_ = 0;   // in a row, since the last sample

  int rest_ = 0;        // dense frames to go
  int debts_ = 0;       // since reuse last paid well
  double credit_ = 8;   // dense frames' worth of work that trying may yet lose
  double checks_ = 12;  // samples that near misses may yet ask for
};

}  // namespace spotter::pipeline
