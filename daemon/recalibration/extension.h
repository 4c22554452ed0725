#pragma once

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// Model versions: the commands "recalibrate", "recalibration", "versions", "rollback" and "export", the
// automatic trigger, and the version that each stream starts on.
std::unique_ptr<Extension> make_recalibration(Host& host);

}  // namespace spotter::daemon
