#include "calibration/fitting/ranges.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace spotter::calibration {
namespace {

constexpr float kLevels = 255;
// A channel this much smaller than its tensor's largest is dead.
constexpr float kDead = 1e-6f;
constexpr float kLeastStep = 1e-12f;
// So many values are expected past the largest that was seen, by this share of it on average.
constexpr double kUnseenPeaks = 2;
constexpr double kTailDecay = 0.2;
// What an error in a peak counts beside one elsewhere. Early in a network, peaks are glints and sharp
// edges, and many values share in each result. Just before the output they are the objects themselves.
constexpr double kEarlyPeakWeight = 0.7;
constexpr double kLastPeakWeight = 150;
// The mean gap between two halves' peaks, in logarithms, that kTailDecay allows for.
constexpr float kUsualUnsteadiness = 0.15f;
constexpr float kMostUnsteadiness = 0.7f;  // beyond the usual
constexpr size_t kFewestToPool = 32;       // channels
// The grids that are tried: each step is this much larger than the last.
constexpr int kGrids = 14;
constexpr float kGridGrowth = 1.02f;
// A few samples favour a grid by chance, so each grid is charged this many evenly spread ones too.
constexpr float kAssumedSamples = 16;

// How far a channel reaches to each side of zero.
struct Reach {
  float below = 0;
  float above = 0;

  float width() const { return below + above; }
};

// The summed squares of what a limit cuts off a tail. Later frames will exceed the largest value seen,
// so an exponential tail is assumed beyond it: this gives headroom where values were few.
double clipping_error(const std::vector<float>& tail, double limit) {
  double error = 0;
  for (const float value : tail) {
    if (value <= limit) break;
    error += (value - limit) * (value - limit);
  }
  const double decay = kTailDecay * tail.front();
  const double gap = limit - tail.front();
  const double unseen =
      gap > 0 ? 2 * decay * decay * std::exp(-gap / decay) : decay * decay + (decay - gap) * (decay - gap);
  return error + kUnseenPeaks * unseen;
}

// Each layer between a tensor and the output halves what its peaks count.
double peak_weight(int depth) { return kEarlyPeakWeight + std::ldexp(kLastPeakWeight, 1 - depth); }

// The reach on one side at which rounding and clipping together lose least.
float least_error_reach(const std::vector<float>& tail, float other_side, double count, int depth) {
  // The tail holds nothing about what lies below its end. One that ends near its top has a hard limit,
  // such as that of ReLU6 or the dip of SiLU.
  if (tail.back() >= 0.99f * tail.front()) return tail.front();
  double best = tail.front();
  double least = std::numeric_limits<double>::max();
  for (double limit = 3.0 * tail.front(); limit >= std::max(tail.back(), tail.front() / 4); limit *= 0.97) {
    const double step = (limit + other_side) / kLevels;
    const double error = count * step * step / 12 + peak_weight(depth) * clipping_error(tail, limit);
    if (error < least) std::tie(least, best) = std::pair(error, limit);
  }
  return static_cast<float>(best);
}

Reach reach_of(const ChannelRecord& record, RangeMethod method, int depth) {
  const Reach seen{record.lows.front(), record.highs.front()};
  if (method != RangeMethod::least_error) return seen;
  const Reach reach{least_error_reach(record.lows, seen.above, record.count, depth),
                    least_error_reach(record.highs, seen.below, record.count, depth)};
  // Values must not crowd at an end of the range, as those of a constant or an always negative channel
  // would: the audit takes that for clipping.
  const float room = 0.02f * reach.width();
  const auto at_top = std::ranges::count_if(record.samples, [&](float v) { return v > reach.above - room; });
  const bool stays_at_bottom = reach.below > 0 && std::ranges::max(record.samples) < room - reach.below;
  return {reach.below + (stays_at_bottom ? room : 0),
          reach.above + (100 * at_top > std::ssize(record.samples) ? room : 0)};
}

bool rarely_fires(const ChannelRecord& record) {
  return std::ranges::count(record.samples, 0.0f) > 0.98 * record.samples.size();
}

// A channel that the calibration frames barely excite may fire on other scenes as its neighbours do, so
// it gets room towards their median. One that is small but lively is so by nature, and needs its fine steps.
void widen_quiet_channels(std::vector<Reach>& reaches, const std::vector<ChannelRecord>& records,
                          float Reach::*side) {
  const float dead = kDead * std::ranges::max(reaches, {}, &Reach::width).width();
  std::vector<float> living;
  for (const Reach& reach : reaches) {
    if (reach.width() > dead) living.push_back(reach.*side);
  }
  if (living.empty()) return;
  const auto middle = living.begin() + std::ssize(living) / 2;
  std::ranges::nth_element(living, middle);
  for (size_t channel = 0; channel < reaches.size(); ++channel) {
    Reach& reach = reaches[channel];
    if (!rarely_fires(records[channel])) continue;
    const float room = reach.width() > dead ? std::min(*middle / 2, 2 * reach.width()) : *middle / 8;
    reach.*side = std::max(reach.*side, room);
  }
}

// Late in a classifier, each channel answers to a few classes, and the calibration frames may show none of
// them. The peaks of two halves of the frames then disagree. The more they do, the less a channel's own
// peak says: it moves towards the others' mean, and all get more room. Everything is in logarithms.
void widen_unsteady_channels(std::vector<Reach>& reaches, const std::vector<ChannelRecord>& records) {
  const float dead = kDead * std::ranges::max(reaches, {}, &Reach::above).above;
  std::vector<float> gaps;
  std::vector<float> levels;
  for (size_t channel = 0; channel < records.size(); ++channel) {
    const auto [even, odd] = records[channel].half_peaks;
    if (std::min({even, odd, reaches[channel].above}) <= dead) continue;
    gaps.push_back(std::abs(std::log(even / odd)));
    levels.push_back(std::log(reaches[channel].above));
  }
  if (gaps.size() < kFewestToPool) return;
  const auto logs = Eigen::ArrayXf::Map(levels.data(), std::ssize(levels));
  const float mean = logs.mean();
  const float unsteadiness = Eigen::ArrayXf::Map(gaps.data(), std::ssize(gaps)).mean();
  const float noise = unsteadiness * unsteadiness;
  const float pull = noise / std::max({noise, (logs - mean).square().mean(), kLeastStep});
  const float room = std::exp(2 * std::clamp(unsteadiness - kUsualUnsteadiness, 0.0f, kMostUnsteadiness));
  for (Reach& reach : reaches) {
    if (reach.above > dead)
      reach.above *= room * std::max(1.0f, std::pow(std::exp(mean) / reach.above, pull));
  }
}

Coding coding_around(const Reach& reach, int zero_point) {
  // A side without levels still has the half step that rounds to zero.
  const float step = std::max(reach.below / std::max(0.5f, 1.0f * zero_point),
                              reach.above / std::max(0.5f, kLevels - zero_point));
  return {std::max(step, kLeastStep), static_cast<std::uint8_t>(zero_point)};
}

Coding free_coding(const Reach& reach, float stretch = 1) {
  const float step = std::max(stretch * reach.width() / kLevels, kLeastStep);
  return {step, static_cast<std::uint8_t>(std::lround(reach.below / step))};
}

int best_shared_zero_point(const std::vector<Reach>& reaches) {
  std::vector<double> coarseness(256);
  for (int zero_point = 0; zero_point < 256; ++zero_point) {
    for (const Reach& reach : reaches)
      coarseness[zero_point] += std::log(coding_around(reach, zero_point).step);
  }
  return static_cast<int>(std::ranges::min_element(coarseness) - coarseness.begin());
}

Eigen::ArrayXf rounding_losses(const std::vector<float>& samples, const Coding& coding) {
  const Eigen::ArrayXf steps = Eigen::ArrayXf::Map(samples.data(), std::ssize(samples)) / coding.step;
  return (steps - steps.rint()) * coding.step;
}

// Values crowd at the bottom of SiLU's dip, and at whatever a channel gives on a flat background. A
// slightly coarser grid with a level right there loses less than the finest.
Coding best_grid(const Reach& reach, const std::vector<float>& samples) {
  Coding best;
  float least = HUGE_VALF;
  for (int grid = 0; grid < kGrids; ++grid) {
    const Coding coding = free_coding(reach, std::pow(kGridGrowth, static_cast<float>(grid)));
    const float error =
        rounding_losses(samples, coding).square().sum() + kAssumedSamples * coding.step * coding.step / 12;
    if (grid == 0 || error < least) std::tie(least, best) = std::pair(error, coding);
  }
  return best;
}

}  // namespace

std::vector<Coding> choose_codings(const std::vector<ChannelRecord>& records, const FitOptions& options,
                                   const TensorUse& use) {
  std::vector<Reach> reaches;
  reaches.reserve(records.size());
  for (const ChannelRecord& record : records) reaches.push_back(reach_of(record, options.ranges, use.depth));
  if (options.ranges == RangeMethod::least_error) widen_unsteady_channels(reaches, records);
  widen_quiet_channels(reaches, records, &Reach::below);
  widen_quiet_channels(reaches, records, &Reach::above);
  const Reach whole{std::ranges::max(reaches, {}, &Reach::below).below,
                    std::ranges::max(reaches, {}, &Reach::above).above};
  if (options.per_tensor) std::ranges::fill(reaches, whole);
  // A finer step would hold nothing of use, and its huge inverse rules out the engine's fastest kernels.
  for (Reach& reach : reaches) reach.above += std::max(0.0f, kDead * whole.width() - reach.width());

  int zero_point = whole.below > 0 ? 128 : 0;
  if (use.one_zero_point && !options.symmetric) zero_point = best_shared_zero_point(reaches);
  const bool tries_grids = options.ranges == RangeMethod::least_error && !options.per_tensor;
  std::vector<Coding> codings;
  for (size_t channel = 0; channel < records.size(); ++channel) {
    const Reach& reach = reaches[channel];
    const std::vector<float>& samples = records[channel].samples;
    Coding coding = use.one_zero_point || options.symmetric ? coding_around(reach, zero_point)
                    : tries_grids                           ? best_grid(reach, samples)
                                                            : free_coding(reach);
    // Values that crowd into a few steps do not round evenly up and down.
    if (options.bias_correction) coding.offset = rounding_losses(samples, coding).mean();
    codings.push_back(coding);
  }
  return codings;
}

std::vector<Coding> pixel_codings(const std::vector<ChannelRecord>& records) {
  std::vector<Coding> codings;
  for (const ChannelRecord& record : records) {
    Coding coding = free_coding({record.lows.front(), record.highs.front()});
    const float offset = coding.zero_point * coding.step - record.lows.front();
    if (std::abs(offset) > coding.step / 1000) coding.offset = offset;
    codings.push_back(coding);
  }
  return codings;
}

}  // namespace spotter::calibration
