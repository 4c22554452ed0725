#pragma once

#include <filesystem>

#include "daemon/config/shard.h"

namespace spotter::daemon {

// Loads all that the daemon would, without a socket or a connection, and prints what is wrong. Returns
// whether every stream can run.
bool check_config(const std::filesystem::path& file, Shard shard, bool json);

}  // namespace spotter::daemon
