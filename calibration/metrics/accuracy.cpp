#include "calibration/metrics/accuracy.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <functional>
#include <random>

#include "calibration/metrics/average_precision.h"
#include "calibration/metrics/classification.h"

namespace spotter::calibration {
namespace {

// Enough to know the interval's width to 5%.
constexpr int kResamples = 200;

using WeightedFigure = std::function<std::optional<double>(std::span<const int> frame_weights)>;

// mAP is no sum over frames, so its spread is found by drawing the frames again and again.
std::optional<Estimate> bootstrap(size_t frames, Sampling sampling, double lowest,
                                  const WeightedFigure& figure) {
  const auto value = figure({});
  if (!value) return std::nullopt;
  const size_t run = sampling == Sampling::independent ? 1 : std::sqrt(frames);
  std::mt19937_64 random;
  std::vector<int> weights;
  double sum = 0;
  double squares = 0;
  for (int resample = 0; resample < kResamples; ++resample) {
    weights.assign(frames, 0);
    for (size_t drawn = 0; drawn < frames; drawn += run) {
      const size_t first = random() % frames;
      for (size_t i = 0; i < run; ++i) ++weights[(first + i) % frames];
    }
    const double deviation = figure(weights).value_or(*value) - *value;
    sum += deviation;
    squares += deviation * deviation;
  }
  const double variance = std::max(squares - sum * sum / kResamples, 0.0) / (kResamples - 1);
  const double margin = frames > 1 ? kZ95 * std::sqrt(variance) : 1;
  return Estimate{*value, std::max(*value - margin, lowest), std::min(*value + margin, 1.0)};
}

}  // namespace

std::string_view accuracy_name(Task task) { return task == Task::classify ? "top1" : "map"; }

std::optional<Estimate> estimate_accuracy(Task task, const Predictions& predictions, Sampling sampling) {
  if (task == Task::classify) return estimate_share(top_hits(predictions, 1), sampling);
  const CocoRanking ranking(predictions);
  return bootstrap(predictions.size(), sampling, 0, [&](auto weights) { return ranking.map(weights); });
}

std::optional<Estimate> accuracy_change(Task task, const Predictions& before, const Predictions& after,
                                        Sampling sampling) {
  assert(before.size() == after.size());
  if (task == Task::classify) return estimate_change(top_hits(before, 1), top_hits(after, 1), sampling);
  const CocoRanking old_ranking(before);
  const CocoRanking new_ranking(after);
  return bootstrap(before.size(), sampling, -1, [&](auto weights) -> std::optional<double> {
    const auto old_map = old_ranking.map(weights);
    const auto new_map = new_ranking.map(weights);
    if (!old_map || !new_map) return std::nullopt;
    return *new_map - *old_map;
  });
}

}  // namespace spotter::calibration
