#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibration/evaluation/predict.h"
#include "calibration/metrics/agreement.h"
#include "calibration/metrics/mistakes.h"

namespace spotter::calibration {

struct EvaluationOptions {
  float threshold = 0.5f;         // for precision, recall, confusion and published agreement
  double wanted_precision = 0.9;  // for which a threshold is sought
};

// A fraction, with its key in JSON and its title for people.
struct Figure {
  std::string_view key;
  std::string_view title;
  double value = 0;
};

// One model against the labels.
struct Scores {
  size_t labelled_frames = 0;
  Estimate accuracy;                           // of the first figure
  std::vector<Figure> figures;                 // top-1 and top-5, or the kinds of mAP
  std::map<int, std::vector<Figure>> classes;  // those with labels
  Mistakes mistakes;
};

// The model against another.
struct Comparison {
  NetworkPointer reference;
  Predictions predictions;  // the reference's
  std::vector<FrameComparison> frames;
  Agreement agreement;
  std::optional<Scores> scores;             // the reference's
  std::optional<Estimate> accuracy_change;  // the model's less the reference's
};

struct Evaluation {
  NetworkPointer network;
  Task task = Task::detect;  // see scoring_task()
  Dataset dataset;
  EvaluationOptions options;
  Predictions predictions;
  std::optional<Scores> scores;
  std::optional<Comparison> comparison;
};

// `reference` may be null. If there is neither a reference nor a label to score against, that is an Error.
Evaluation evaluate(const NetworkPointer& network, const NetworkPointer& reference, const Dataset& dataset,
                    const EvaluationOptions& options, Job& job);

}  // namespace spotter::calibration
