#include "calibration/options/audit_options.h"

namespace spotter::calibration {

AuditOptions read_audit_options(const ValueReader& value) {
  AuditOptions options;
  if (!value.is_object()) {
    if (!value.boolean()) options.budget = 0;
    return options;
  }
  value.object([&](ObjectReader& object) {
    options.budget = object.number("budget", options.budget, 0, 1);
    options.capture_budget = object.number("capture_budget", options.capture_budget, 0.001, 1);
    options.min_agreement = object.number("min_agreement", options.min_agreement, 0, 1);
    options.max_saturation = object.number("max_saturation", options.max_saturation, 0, 1);
    options.window_s = object.number("window_s", options.window_s, 1, 30 * 86'400);
    options.history_days = object.integer("history_days", options.history_days, 1, 3650);
  });
  return options;
}

}  // namespace spotter::calibration
