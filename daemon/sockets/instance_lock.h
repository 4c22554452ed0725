#pragma once

#include <filesystem>

#include "common/descriptor.h"

namespace spotter::daemon {

// Keeps other daemons from `guarded` until the result is closed or the process ends, however it ends.
// Creates the lock file and its folder.
Descriptor lock_instance(const std::filesystem::path& lock_file, const std::filesystem::path& guarded);

}  // namespace spotter::daemon
