#include "calibration/audit/drift.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spotter::calibration {
namespace {

// Ten seconds, so that the median ignores a lorry or a flash that lasts under five.
constexpr size_t kLightReadings = 41;
constexpr double kDriftRatio = 2;
constexpr double kReturnRatio = 1.6;
// Keeps the ratio of two nearly black pictures small.
constexpr double kBlackLevel = 8;

constexpr int kSaturationReadings = 8;

double light_ratio(double a, double b) {
  return (std::max(a, b) + kBlackLevel) / (std::min(a, b) + kBlackLevel);
}

DriftChange set_drifting(bool& drifting, bool now) {
  if (std::exchange(drifting, now) == now) return DriftChange::none;
  return now ? DriftChange::began : DriftChange::ended;
}

}  // namespace

DriftChange LightWatch::add(double brightness) {
  readings_.push_back(brightness);
  if (readings_.size() > kLightReadings) readings_.pop_front();
  std::vector<double> sorted(readings_.begin(), readings_.end());
  std::ranges::sort(sorted);
  brightness_ = sorted[sorted.size() / 2];
  if (readings_.size() <= kLightReadings / 2) return DriftChange::none;
  if (trusted_.empty()) trust();
  return set_drifting(
      drifting_, light_ratio(*brightness_, nearest_trusted()) > (drifting_ ? kReturnRatio : kDriftRatio));
}

void LightWatch::trust() {
  if (brightness_) trusted_.push_back(*brightness_);
  drifting_ = false;
}

double LightWatch::nearest_trusted() const {
  return std::ranges::min(trusted_, {},
                          [&](double level) { return light_ratio(level, brightness_.value_or(0)); });
}

DriftChange SaturationWatch::add(const std::vector<float>& shares, double bound) {
  means_.resize(shares.size());
  readings_ = std::min(readings_ + 1, kSaturationReadings);
  for (size_t step = 0; step < shares.size(); ++step)
    means_[step] += (shares[step] - means_[step]) / readings_;
  const auto highest = worst();
  if (readings_ < kSaturationReadings || !highest) return DriftChange::none;
  return set_drifting(drifting_, highest->share > (drifting_ ? bound / 2 : bound));
}

std::optional<SaturationWatch::Worst> SaturationWatch::worst() const {
  std::optional<Worst> highest;
  for (size_t step = 0; step < means_.size(); ++step) {
    if (!std::isnan(means_[step]) && (!highest || means_[step] > highest->share))
      highest = {step, means_[step]};
  }
  return highest;
}

}  // namespace spotter::calibration
