#include "calibration/metrics/average_precision.h"

#include <algorithm>
#include <functional>

namespace spotter::calibration {
namespace {

// `match(prediction, truths, rule)` gives the frame's matches under each of the rules.
template <size_t kRules, typename Matcher>
std::map<int, ClassRanking<kRules>> rank_by_class(const Predictions& predictions, const Matcher& match) {
  std::map<int, ClassRanking<kRules>> classes;
  for (std::uint32_t frame = 0; frame < predictions.size(); ++frame) {
    const auto& [index, findings, truths] = predictions[frame];
    if (!truths) continue;
    for (const Truth& truth : *truths) {
      if (truth.counts()) classes[truth.class_index].object_frames.push_back(frame);
    }
    std::array<std::vector<Match>, kRules> matches;
    for (size_t rule = 0; rule < kRules; ++rule) matches[rule] = match(findings, *truths, rule);
    for (size_t i = 0; i < findings.size(); ++i) {
      auto& entries = classes[findings[i].class_index].entries;
      entries.push_back({findings[i].score, frame});
      for (size_t rule = 0; rule < kRules; ++rule) entries.back().outcomes[rule] = matches[rule][i].outcome;
    }
  }
  std::erase_if(classes, [](const auto& entry) { return entry.second.object_frames.empty(); });
  for (auto& entry : classes) {
    std::ranges::stable_sort(entry.second.entries, std::greater{}, &ClassRanking<kRules>::Entry::score);
  }
  return classes;
}

// A point for each right finding. Its precision is the best at that recall or beyond.
struct RecallStep {
  double recall = 0;
  double precision = 0;
};

template <size_t kRules>
std::vector<RecallStep> recall_steps(const ClassRanking<kRules>& ranking, size_t rule, double objects,
                                     std::span<const int> frame_weights) {
  std::vector<RecallStep> steps;
  std::int64_t right = 0;
  std::int64_t all = 0;
  for (const auto& entry : ranking.entries) {
    const int weight = frame_weights.empty() ? 1 : frame_weights[entry.frame];
    if (entry.outcomes[rule] != Outcome::ignored) all += weight;
    if (entry.outcomes[rule] != Outcome::right || weight == 0) continue;
    right += weight;
    steps.push_back({right / objects, 1.0 * right / all});
  }
  for (size_t i = steps.size(); i > 1; --i) {
    steps[i - 2].precision = std::max(steps[i - 2].precision, steps[i - 1].precision);
  }
  return steps;
}

// The mean precision at evenly spaced recalls from 0 to 1.
double sampled_precision(const std::vector<RecallStep>& steps, int intervals) {
  double sum = 0;
  auto step = steps.begin();
  for (int point = 0; point <= intervals; ++point) {
    // Rounded as numpy's linspace does it: a recall of exactly 0.35 falls short of its 0.35.
    const double recall = point * (1.0 / intervals);
    while (step != steps.end() && step->recall < recall) ++step;
    if (step == steps.end()) break;
    sum += step->precision;
  }
  return sum / (intervals + 1);
}

}  // namespace

CocoRanking::CocoRanking(const Predictions& predictions)
    : classes_(rank_by_class<kOverlaps>(predictions, [](auto& findings, auto& truths, size_t rule) {
        return match_as_coco(findings, truths, 0.5 + rule * ((0.95 - 0.5) / (kOverlaps - 1)));
      })) {}

std::vector<CocoRanking::ClassPrecision> CocoRanking::classes(std::span<const int> frame_weights) const {
  std::vector<ClassPrecision> result;
  for (const auto& [class_index, ranking] : classes_) {
    double objects = 0;
    for (const auto frame : ranking.object_frames)
      objects += frame_weights.empty() ? 1 : frame_weights[frame];
    if (objects == 0) continue;
    std::array<double, kOverlaps> ap{};
    double sum = 0;
    for (size_t rule = 0; rule < kOverlaps; ++rule) {
      ap[rule] = sampled_precision(recall_steps(ranking, rule, objects, frame_weights), 100);
      sum += ap[rule];
    }
    result.push_back({class_index, sum / kOverlaps, ap[0], ap[5]});
  }
  return result;
}

std::optional<double> CocoRanking::map(std::span<const int> frame_weights) const {
  const auto each = classes(frame_weights);
  if (each.empty()) return std::nullopt;
  double sum = 0;
  for (const ClassPrecision& entry : each) sum += entry.ap;
  return sum / each.size();
}

std::map<int, VocPrecision> voc_precision(const Predictions& predictions) {
  std::map<int, VocPrecision> result;
  const auto match = [](auto& findings, auto& truths, size_t) { return match_as_voc(findings, truths); };
  for (const auto& [class_index, ranking] : rank_by_class<1>(predictions, match)) {
    const double objects = ranking.object_frames.size();
    const auto steps = recall_steps(ranking, 0, objects, {});
    VocPrecision& precision = result[class_index];
    for (const RecallStep& step : steps) precision.all_points += step.precision / objects;
    precision.eleven_points = sampled_precision(steps, 10);
  }
  return result;
}

}  // namespace spotter::calibration
