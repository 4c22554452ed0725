#pragma once

#include "common/json/object_reader.h"

namespace spotter::calibration {

// For the whole daemon.
struct AuditOptions {
  double budget = 0.05;  // shares of one core; 0 turns the audit off
  double capture_budget = 0.015;
  double min_agreement = 0.95;
  double max_saturation = 0.05;  // the share of a layer's outputs that may lie at the ends of their range
  double window_s = 6 * 3600;    // older frames are no longer evidence
  int history_days = 90;

  bool operator==(const AuditOptions&) const = default;
};

// From an object, or from true or false.
AuditOptions read_audit_options(const ValueReader& value);

}  // namespace spotter::calibration
