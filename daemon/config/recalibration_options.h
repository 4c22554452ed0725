#pragma once

#include "common/json/object_reader.h"

namespace spotter::daemon {

// A stream's key "recalibrate".
struct RecalibrationOptions {
  bool automatic = false;  // when the audit finds the model degraded, or its activations drifting
  double cooldown_s = 6 * 3600;
  bool together = false;  // with the other streams of the same configured model

  void read(ObjectReader& object) {
    automatic = object.boolean("automatic", automatic);
    cooldown_s = object.number("cooldown_s", cooldown_s, 1, 365 * 86'400);
    together = object.boolean("together", together);
  }
  bool operator==(const RecalibrationOptions&) const = default;
};

}  // namespace spotter::daemon
