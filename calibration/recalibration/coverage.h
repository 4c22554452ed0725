#pragma once

#include <map>
#include <string>
#include <vector>

#include "calibration/capture/store.h"

namespace spotter::calibration {

// What a camera has seen of one band of brightness, and what was captured of it.
struct BandCoverage {
  int band = 0;
  double seen = 0;  // the share of the camera's time
  size_t calibration = 0;
  size_t accuracy = 0;
  bool covered = false;  // it has frames enough, or is seen too briefly to need any
};

// The bands that were seen or captured, the darkest first.
std::vector<BandCoverage> coverage_of(const std::vector<CapturedFrame>& frames,
                                      const std::map<int, double>& seconds_by_band);

// Each gives a sentence with the cure, or nothing if all is well.
std::string too_few_frames(const std::string& stream, const std::vector<BandCoverage>& coverage);
std::string gap_in_coverage(const std::string& stream, const std::vector<BandCoverage>& coverage);

}  // namespace spotter::calibration
