#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "calibration/fitting/fit_options.h"
#include "calibration/quantizer/report.h"
#include "calibration/quantizer/source_model.h"

namespace spotter::calibration {

struct QuantizeOptions {
  FitOptions fit;
  double max_drop = 0.01;
  int most_frames = 200;                // to calibrate on
  std::vector<std::string> keep_float;  // layers by name
  bool check_channels = true;
};

struct Quantization {
  std::string onnx;  // the file's bytes
  QuantizationReport report;
};

// Post-training INT8 whose drop is within the bound on frames that took no part in making it. Throws if
// there is no such model, or if the frames cannot show it.
Quantization quantize(const SourceModel& source, const Dataset& calibration,
                      const std::optional<Dataset>& validation, const QuantizeOptions& options, Job& job);

// The card at `card_file` for a quantized `source`. Its ONNX file lies beside it, with the same stem.
pipeline::Card quantized_card(const SourceModel& source, const std::filesystem::path& card_file);

// Writes the ONNX file and then the card, each atomically.
void write_model(const pipeline::Card& card, const std::string& onnx);

}  // namespace spotter::calibration
