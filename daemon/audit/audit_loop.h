#pragma once

#include <memory>

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// The auditor and capture, with their commands, events and metrics.
std::unique_ptr<Extension> make_audit_loop(Host& host);

}  // namespace spotter::daemon
