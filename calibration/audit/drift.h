#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

// Signs that a model is working outside the conditions that it has been checked in.
namespace spotter::calibration {

enum class DriftChange { none, began, ended };

// Notices light that is far from any in which the model has been trusted. At first that is the light in
// which it started.
class LightWatch {
 public:
  // Between two readings, in the stream's own time.
  static constexpr double kStepSeconds = 0.25;

  explicit LightWatch(std::vector<double> trusted = {}) : trusted_(std::move(trusted)) {}

  DriftChange add(double brightness);
  // Ends a drift, because the model has proved itself in this light.
  void trust();

  bool drifting() const { return drifting_; }
  std::optional<double> brightness() const { return brightness_; }
  double nearest_trusted() const;
  const std::vector<double>& trusted() const { return trusted_; }

 private:
  std::vector<double> trusted_;
  std::deque<double> readings_;
  std::optional<double> brightness_;  // their median
  bool drifting_ = false;
};

// Follows the share of each layer's results that lie at the ends of their calibrated range.
class SaturationWatch {
 public:
  struct Worst {
    size_t step = 0;
    double share = 0;
  };

  // One share for each of the model's steps, or NaN.
  DriftChange add(const std::vector<float>& shares, double bound);

  bool drifting() const { return drifting_; }
  std::optional<Worst> worst() const;

 private:
  std::vector<double> means_;
  int readings_ = 0;
  bool drifting_ = false;
};

}  // namespace spotter::calibration
