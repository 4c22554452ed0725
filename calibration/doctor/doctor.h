#pragma once

#include <map>
#include <optional>
#include <vector>

#include "calibration/doctor/divergence.h"
#include "calibration/doctor/remedies.h"
#include "calibration/evaluation/channel_check.h"
#include "calibration/metrics/agreement.h"

namespace spotter::calibration {

// One change, tried on top of the cures before it.
struct Trial {
  Remedy remedy;
  std::optional<Estimate> gain;             // see merit_gain()
  std::optional<Estimate> accuracy_change;  // with labels
  Verdict verdict = Verdict::undetermined;  // on the setting as it was: `suspect` if the change helps
};

struct ReferenceCheck {
  std::string name;
  Agreement agreement;
  std::vector<LayerDivergence> layers;
};

struct Diagnosis {
  Task task = Task::detect;
  size_t frames = 0;
  std::optional<double> accuracy;  // of the card as it is, with labels
  std::vector<Trial> trials;       // of the card as it is, the most helpful first
  // Faults hide one another, so each cure is the best change after those before it.
  std::vector<Trial> cures;
  std::map<Setting, Verdict> verdicts;
  std::optional<ReferenceCheck> reference;

  // `suspect` if anything helps, and `supported` if the channel order and the scaling are.
  Verdict verdict() const;
  std::optional<double> cured_accuracy() const;
};

Diagnosis diagnose(const NetworkPointer& network, const Dataset& dataset, Job& job);

}  // namespace spotter::calibration
