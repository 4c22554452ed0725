#pragma once

#include <vector>

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// The parts of the daemon beside the main job. They are made in this order, and destroyed in the opposite.
std::vector<MakeExtension> all_extensions();

}  // namespace spotter::daemon
