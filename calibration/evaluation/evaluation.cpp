#include "calibration/evaluation/evaluation.h"

#include <algorithm>

#include "calibration/metrics/accuracy.h"
#include "calibration/metrics/average_precision.h"
#include "calibration/metrics/classification.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

void add_classifier_figures(const Predictions& predictions, Scores& scores) {
  const auto top5 = estimate_share(top_hits(predictions, 5), Sampling::independent);
  scores.figures = {{"top1", "top-1", scores.accuracy.value},
                    {"top5", "top-5", top5.value_or(Estimate{}).value}};
  for (const auto& [class_index, tally] : scores.mistakes.classes) {
    if (tally.point.objects == 0) continue;
    const auto right = scores.mistakes.confusion.find({class_index, class_index});
    const double hits = right == scores.mistakes.confusion.end() ? 0 : right->second;
    scores.classes[class_index] = {{"top1", "top-1", hits / tally.point.objects}};
  }
}

void add_detector_figures(const Predictions& predictions, Scores& scores) {
  scores.figures = {{"map", "mAP"},
                    {"map50", "mAP50"},
                    {"map75", "mAP75"},
                    {"voc_map", "VOC mAP"},
                    {"voc07_map", "VOC 2007 mAP"}};
  const auto voc = voc_precision(predictions);
  for (const auto& [class_index, ap, ap50, ap75] : CocoRanking(predictions).classes()) {
    const auto [all_points, eleven_points] = voc.at(class_index);
    const std::vector<Figure> figures{{"ap", "AP", ap},
                                      {"ap50", "AP50", ap50},
                                      {"ap75", "AP75", ap75},
                                      {"voc_ap", "VOC AP", all_points},
                                      {"voc07_ap", "VOC 2007 AP", eleven_points}};
    for (size_t i = 0; i < figures.size(); ++i) scores.figures[i].value += figures[i].value / voc.size();
    scores.classes[class_index] = figures;
  }
}

std::optional<Scores> score(Task task, const Predictions& predictions, const Dataset& dataset,
                            float threshold) {
  const auto accuracy = estimate_accuracy(task, predictions, dataset.sampling());
  if (!accuracy) return std::nullopt;
  Scores scores{.accuracy = *accuracy,
                .mistakes = find_mistakes(task, predictions, dataset.covered_classes(), threshold)};
  for (const Prediction& prediction : predictions) scores.labelled_frames += prediction.truths.has_value();
  (task == Task::classify ? add_classifier_figures : add_detector_figures)(predictions, scores);
  return scores;
}

[[noreturn]] void fail_without_labels(Task task, const Dataset& dataset) {
  if (dataset.labelling() == labelling_for(task) && !dataset.unmatched_classes().empty()) {
    const UnmatchedClass& example = dataset.unmatched_classes().front();
    fail(
        "no class of the dataset matches the model's (\"{}\": {}); check the card's labels, or add --map "
        "THEIRS=OURS",
        example.name, example.reason);
  }
  fail("the dataset ({}) has no {} to score a {} by; to compare two models on it, add --against CARD",
       dataset.format(), task == Task::classify ? "classes" : "boxes",
       task == Task::classify ? "classifier" : "detector");
}

void check_comparable(const pipeline::Network& network, const pipeline::Network& reference) {
  if (network.task() != reference.task() || network.classes() != reference.classes()) {
    fail("{} and {} cannot be compared: both must be detectors or both classifiers, with the same labels",
         network.name(), reference.name());
  }
}

}  // namespace

Evaluation evaluate(const NetworkPointer& network, const NetworkPointer& reference, const Dataset& dataset,
                    const EvaluationOptions& options, Job& job) {
  const Task task = scoring_task(*network, dataset);
  if (reference) check_comparable(*network, *reference);
  if (!reference && !dataset.can_score(task)) fail_without_labels(task, dataset);

  const pipeline::Selection thresholds({options.threshold}, network->classes());
  auto results =
      predict(reference ? std::vector{network, reference} : std::vector{network}, dataset, job, "Evaluating",
              dataset.can_score(task) ? kAccuracyFloor : comparison_floor(thresholds));
  Evaluation evaluation{network, task, dataset, options, std::move(results[0])};
  evaluation.scores = score(task, evaluation.predictions, dataset, options.threshold);
  if (!reference && !evaluation.scores) fail("none of the images that have labels can be read");
  if (reference) {
    Comparison& comparison = evaluation.comparison.emplace(Comparison{reference, std::move(results[1])});
    comparison.frames = compare_frames(task, comparison.predictions, evaluation.predictions, thresholds);
    comparison.agreement = summarize_agreement(comparison.frames, dataset.sampling());
    comparison.scores = score(task, comparison.predictions, dataset, options.threshold);
    comparison.accuracy_change =
        accuracy_change(task, comparison.predictions, evaluation.predictions, dataset.sampling());
  }
  job.throw_if_cancelled();
  return evaluation;
}

}  // namespace spotter::calibration
