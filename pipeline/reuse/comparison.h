#pragma once

#include <span>

#include "pipeline/decode/label.h"
#include "pipeline/decode/partners.h"
#include "pipeline/decode/thresholds.h"

namespace spotter::pipeline {

// How the candidates of reused frames differ from those of dense execution. It adds up over frames.
struct Comparison {
  int findings = 0;  // on either side, that are sure enough to need a partner
  int disagreements = 0;
  int scores = 0;  // dense candidates that count toward the score error
  double score_change = 0;
  int weak_scores = 0;  // the other dense candidates
  double weak_change = 0;

  void add(std::span<const Label> dense, std::span<const Label> reused, const Selection& published);
  Comparison& operator+=(const Comparison& other);
  // Lets what was added so far count half.
  void halve();
  // The mean change of all scores, or of the strong ones if that is larger, as if `presumed` more had changed
  // by `each`.
  double error(int presumed = 0, double each = 0) const;
};

}  // namespace spotter::pipeline
