#include "calibration/recalibration/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "calibration/sampling/light.h"

namespace spotter::calibration {
namespace {

constexpr size_t kFewestToCalibrate = 12;
constexpr size_t kFewestToCompare = 6;
constexpr size_t kFewestInBand = 2;  // of each set
// Shares of the time: that of a headlight or a shadow, and that for which a camera's exposure swings into the
// next band as things pass.
constexpr double kPassingShare = 0.03;
constexpr double kSwingShare = 0.15;

bool has_frames(const BandCoverage& row) { return std::min(row.calibration, row.accuracy) >= kFewestInBand; }

bool is_covered(const BandCoverage& row, const std::vector<BandCoverage>& all) {
  const bool beside_frames = std::ranges::any_of(all, [&](const BandCoverage& other) {
    return std::abs(other.band - row.band) == 1 && has_frames(other);
  });
  return has_frames(row) || row.seen < (beside_frames ? kSwingShare : kPassingShare);
}

}  // namespace

std::vector<BandCoverage> coverage_of(const std::vector<CapturedFrame>& frames,
                                      const std::map<int, double>& seconds_by_band) {
  double total_s = 0;
  for (const auto& [band, seconds] : seconds_by_band) total_s += seconds;
  std::vector<BandCoverage> coverage;
  for (int band = 0; band < std::ssize(kBandNames); ++band) {
    BandCoverage row{band};
    if (total_s > 0 && seconds_by_band.contains(band)) row.seen = seconds_by_band.at(band) / total_s;
    for (const CapturedFrame& frame : frames) {
      if (frame.band == band) ++(frame.set == CaptureSet::calibration ? row.calibration : row.accuracy);
    }
    if (row.seen > 0 || row.calibration + row.accuracy > 0) coverage.push_back(row);
  }
  for (BandCoverage& row : coverage) row.covered = is_covered(row, coverage);
  return coverage;
}

std::string too_few_frames(const std::string& stream, const std::vector<BandCoverage>& coverage) {
  size_t calibration = 0;
  size_t accuracy = 0;
  for (const BandCoverage& row : coverage) {
    calibration += row.calibration;
    accuracy += row.accuracy;
  }
  if (calibration >= kFewestToCalibrate && accuracy >= kFewestToCompare) return {};
  return fmt::format(
      "too few frames of \"{}\" are captured: {} to calibrate on and {} to compare on, where at least {} and "
      "{} are needed. Capture more, as with `spotter capture --frames 100`",
      stream, calibration, accuracy, kFewestToCalibrate, kFewestToCompare);
}

std::string gap_in_coverage(const std::string& stream, const std::vector<BandCoverage>& coverage) {
  const auto gap = std::ranges::find_if_not(coverage, &BandCoverage::covered);
  if (gap == coverage.end()) return {};
  return fmt::format(
      "\"{0}\" has been {1} for {2:.0f}% of its time, but only {3} calibration and {4} accuracy frames are "
      "{1}, where {5} of each are needed. Capture while it is {1}, or add --allow-gaps",
      stream, kBandNames[gap->band], 100 * gap->seen, gap->calibration, gap->accuracy, kFewestInBand);
}

}  // namespace spotter::calibration
