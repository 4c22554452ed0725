#pragma once

#include <functional>
#include <string>

#include "calibration/audit/auditor.h"
#include "daemon/extension/extension.h"

namespace spotter::daemon {

// The state and the main figures, for `status` and for events.
Json audit_summary_json(const calibration::AuditStatus& status);

// "audit", "disagreements" and "disagreement". `refresh` makes the auditor follow a stream's present model.
void add_audit_commands(Commands& commands, Host& host, calibration::Auditor& auditor,
                        const std::function<void(const std::string&)>& refresh);

}  // namespace spotter::daemon
