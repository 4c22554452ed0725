#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/quantizer/quantize.h"
#include "calibration/recalibration/contest.h"
#include "calibration/recalibration/coverage.h"

namespace spotter::calibration {

struct Camera {
  std::string name;
  std::filesystem::path folder;  // of its captured frames and audit history
  NetworkPointer running;
  pipeline::Thresholds thresholds;
};

struct RecalibrationOptions {
  QuantizeOptions quantize;
  bool allow_gaps = false;
};

struct Recalibration {
  struct Coverage {
    std::string stream;
    BandCoverage band;
  };
  struct Comparison {
    std::string stream;
    std::optional<int> band;  // unset for all of the camera's frames
    ContestResult result;
  };

  std::vector<Coverage> coverage;
  std::optional<Quantization> quantization;
  NetworkPointer candidate;
  std::vector<Comparison> comparisons;
  bool unchanged = false;  // every camera runs the candidate already
  std::string refusal;     // why the candidate may not run, or none was made

  bool accepted() const { return refusal.empty() && !unchanged; }
};

// Quantizes `source` on the cameras' calibration sets, and holds the result against what each camera runs, on
// its accuracy set as a whole and in each band of brightness.
Recalibration recalibrate(const SourceModel& source, const std::vector<Camera>& cameras,
                          const RecalibrationOptions& options, Job& job);

// "verdict" is "accepted", "unchanged" or "refused".
Json to_json(const Recalibration& recalibration);

}  // namespace spotter::calibration
