#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/metrics/agreement.h"

namespace spotter::calibration {

// What three models made of the same frames of one camera, in the order of their capture.
struct Contest {
  Predictions reference;
  Predictions running;
  Predictions candidate;
};

struct ContestRules {
  Task task = Task::detect;
  std::vector<std::string> classes;
  pipeline::Thresholds thresholds;  // the stream's
  // No INT8 model follows FP32 as well as FP32 does, so the step to INT8 may cost a little.
  bool leaving_float = false;
  double max_drop = 0.01;  // of accuracy against labels, on that step
};

struct Standing {
  Agreement agreement;
  std::optional<Estimate> accuracy;  // on the frames with corrected labels, if there are enough
};

struct ContestResult {
  size_t labelled_frames = 0;
  Standing running;
  Standing candidate;
  std::string objection;  // in what the candidate is worse; empty if in nothing
};

// Frames with corrected labels are judged against those, and the others against the reference.
ContestResult judge_contest(const Contest& contest, const ContestRules& rules);

// The frames for which `wanted(prediction)` holds, asked of the reference's.
template <typename Wanted>
Contest part_of(const Contest& contest, const Wanted& wanted) {
  Contest part;
  for (size_t i = 0; i < contest.reference.size(); ++i) {
    if (!wanted(contest.reference[i])) continue;
    part.reference.push_back(contest.reference[i]);
    part.running.push_back(contest.running[i]);
    part.candidate.push_back(contest.candidate[i]);
  }
  return part;
}

}  // namespace spotter::calibration
