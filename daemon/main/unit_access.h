#pragma once

#include <string>
#include <vector>

#include "daemon/config/config.h"

namespace spotter::daemon {

// What systemd/spotterd.service would keep the daemon from reading or writing, each with its cure.
std::vector<std::string> paths_beyond_unit(const Config& config, const std::vector<pipeline::Card>& cards);

}  // namespace spotter::daemon
