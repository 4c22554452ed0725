#pragma once

#include <array>
#include <cstdint>

#include "pipeline/reuse/comparison.h"

namespace spotter::pipeline {

// Decides a stream's dead band. It goes by frame counts and counted work, never by the clock, so a file
// gives the same labels on every run.
class Governor {
 public:
  // In 8-bit steps; 0 means dense execution.
  int dead_band() const;
  bool wants_sample(bool has_findings) const;
  // How far reuse may move a score, by what the samples showed.
  float doubt() const;

  void ran_dense(bool has_findings);
  // `work` is a share of a dense frame's.
  void ran_held(double work);
  void sampled(const Comparison& comparison);
  // Much of the picture moved at once.
  void scene_changed();
  // The light is no longer that in which the dead band was earned.
  void light_changed();

 private:
  static constexpr std::array kLadder{0, 2, 3, 4, 6, 8, 11, 16, 22};

  void move_to(int rung);

  int rung_ = 0;
  std::array<int, kLadder.size()> failures_{};
  // Since the stream came to this rung. Older samples fade.
  Comparison evidence_;
  int samples_ = 0;
  int clean_scores_ = 0;
  int frames_since_sample_ = 0;

  int rest_ = 0;        // dense frames to go
  double credit_ = 24;  // dense frames' worth of work that trying may yet lose
};

}  // namespace spotter::pipeline
