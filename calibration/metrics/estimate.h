#pragma once

#include <optional>
#include <span>

namespace spotter::calibration {

// A measured value and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

inline constexpr double kZ95 = 1.959964;

// What one frame adds to a figure of the form (sum of parts) / (sum of wholes).
struct Ratio {
  double part = 0;
  double whole = 0;
};

// Consecutive frames resemble their neighbours, so each of them proves less than a photograph does.
enum class Sampling { independent, consecutive };

// Each takes one Ratio a frame, in the frames' order, and gives nothing when the wholes add up to zero.
// The frame is the unit of evidence: ten detections in one frame are not ten trials.

// A share of successes. The interval has a width even when there is no failure.
std::optional<Estimate> estimate_share(std::span<const Ratio> frames, Sampling sampling);
// A mean of values between 0 and 1.
std::optional<Estimate> estimate_mean(std::span<const Ratio> frames, Sampling sampling);
// The figure of `after` less that of `before`, paired: both list the same frames.
std::optional<Estimate> estimate_change(std::span<const Ratio> before, std::span<const Ratio> after,
                                        Sampling sampling);

}  // namespace spotter::calibration
