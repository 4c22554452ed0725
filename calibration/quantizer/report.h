#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/evaluation/channel_check.h"
#include "calibration/quantizer/accuracy_check.h"
#include "common/json/json_file.h"

namespace spotter::calibration {

// A layer that could run in INT8 and does not.
struct FloatLayer {
  std::string name;
  std::optional<double> harm;  // unset where the user asked for it
  double share = 0;            // of all layers' multiplications
  std::optional<double> added_ms;
};

// Of one frame on one core.
struct SpeedCost {
  double all_int8_ms = 0;
  double as_written_ms = 0;
};

struct QuantizationReport {
  size_t calibration_frames = 0;
  bool held_out = false;
  std::optional<ChannelCheck> channel_check;
  double max_drop = 0;
  Measurement measured;
  size_t int8_layers = 0;
  std::vector<FloatLayer> float_layers;
  std::optional<SpeedCost> speed;  // where the bound returned layers to float
};

Json to_json(const QuantizationReport& report);

}  // namespace spotter::calibration
