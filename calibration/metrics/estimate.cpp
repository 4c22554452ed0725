#include "calibration/metrics/estimate.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <vector>

namespace spotter::calibration {
namespace {

// A ratio, linearized: its error is the sum of one residual a frame.
struct Linearized {
  double value = 0;
  double whole = 0;
  std::vector<double> residuals;
  std::vector<double> weights;  // each frame's share of the whole
};

std::optional<Linearized> linearize(std::span<const Ratio> frames) {
  Linearized result;
  for (const Ratio& frame : frames) {
    result.value += frame.part;
    result.whole += frame.whole;
  }
  if (result.whole <= 0) return std::nullopt;
  result.value /= result.whole;
  for (const Ratio& frame : frames) {
    result.residuals.push_back((frame.part - result.value * frame.whole) / result.whole);
    result.weights.push_back(frame.whole / result.whole);
  }
  return result;
}

struct Blocks {
  int count = 0;  // of those with any evidence
  double residual_squares = 0;
  double weight_squares = 0;

  double variance() const { return count > 1 ? residual_squares * count / (count - 1) : 1; }
};

Blocks in_blocks(const Linearized& ratio, size_t length) {
  Blocks blocks;
  for (size_t first = 0; first < ratio.weights.size(); first += length) {
    double residual = 0;
    double weight = 0;
    for (size_t i = first; i < std::min(first + length, ratio.weights.size()); ++i) {
      residual += ratio.residuals[i];
      weight += ratio.weights[i];
    }
    blocks.count += weight > 0;
    blocks.residual_squares += residual * residual;
    blocks.weight_squares += weight * weight;
  }
  return blocks;
}

// Errors of frames that are alike add up instead of cancelling, so the variance that is seen grows
// with the length of the blocks until they are independent. The largest is the one to trust.
Blocks least_favourable_blocks(const Linearized& ratio, Sampling sampling) {
  constexpr int kFewestBlocks = 8;
  Blocks worst = in_blocks(ratio, 1);
  if (sampling == Sampling::independent) return worst;
  for (size_t length = 2;; length *= 2) {
    const Blocks blocks = in_blocks(ratio, length);
    if (blocks.count < kFewestBlocks) return worst;
    if (blocks.variance() > worst.variance()) worst = blocks;
  }
}

// The 97.5% point of Student's t for a variance taken from `blocks` values.
double t_quantile(int blocks) {
  constexpr std::array kFew{12.706, 12.706, 12.706, 4.303, 3.182, 2.776};
  if (blocks < std::ssize(kFew)) return kFew[blocks];
  const double freedom = blocks - 1;
  return kZ95 + 2.372 / freedom + 2.823 / (freedom * freedom) + 2.556 / (freedom * freedom * freedom);
}

Estimate around(const Linearized& ratio, Sampling sampling, double lowest) {
  const Blocks blocks = least_favourable_blocks(ratio, sampling);
  const double margin = t_quantile(blocks.count) * std::sqrt(blocks.variance());
  return {ratio.value, std::max(ratio.value - margin, lowest), std::min(ratio.value + margin, 1.0)};
}

// The number of independent trials that would give a share as steady as this one.
double effective_trials(const Linearized& ratio, Sampling sampling) {
  const Blocks blocks = least_favourable_blocks(ratio, sampling);
  const double spread = ratio.value * (1 - ratio.value);
  if (spread > 0 && blocks.residual_squares > 1e-20) {
    // A variance from few blocks is itself unsure (Korn and Graubard's correction).
    const double trust = std::pow(kZ95 / t_quantile(blocks.count), 2);
    return std::min(std::max(trust * spread / blocks.variance(), 1 / blocks.weight_squares), ratio.whole);
  }
  // With no variation to learn from, each frame, or each run of consecutive frames, is one trial.
  const size_t length = sampling == Sampling::independent ? 1 : std::sqrt(ratio.weights.size());
  return 1 / in_blocks(ratio, length).weight_squares;
}

}  // namespace

// Wilson's interval.
std::optional<Estimate> estimate_share(std::span<const Ratio> frames, Sampling sampling) {
  const auto ratio = linearize(frames);
  if (!ratio) return std::nullopt;
  const double share = ratio->value;
  const double pull = kZ95 * kZ95 / effective_trials(*ratio, sampling);
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return Estimate{share, std::clamp(centre - margin, 0.0, share), std::clamp(centre + margin, share, 1.0)};
}

std::optional<Estimate> estimate_mean(std::span<const Ratio> frames, Sampling sampling) {
  const auto ratio = linearize(frames);
  if (!ratio) return std::nullopt;
  return around(*ratio, sampling, 0);
}

std::optional<Estimate> estimate_change(std::span<const Ratio> before, std::span<const Ratio> after,
                                        Sampling sampling) {
  assert(before.size() == after.size());
  const auto old_ratio = linearize(before);
  auto change = linearize(after);
  if (!old_ratio || !change) return std::nullopt;
  change->value -= old_ratio->value;
  for (size_t i = 0; i < before.size(); ++i) {
    change->residuals[i] -= old_ratio->residuals[i];
    change->weights[i] = (change->weights[i] + old_ratio->weights[i]) / 2;
  }
  return around(*change, sampling, -1);
}

}  // namespace spotter::calibration
