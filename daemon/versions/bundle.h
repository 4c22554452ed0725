#pragma once

#include <map>
#include <string>

#include "common/json/json_file.h"
#include "pipeline/network/network.h"

namespace spotter::daemon {

// The content of each file, by its relative path.
using Bundle = std::map<std::string, std::string>;

// A running model as files that need nothing outside their folder. `report` joins them. Throws if the
// model's file is no longer the one that was loaded.
Bundle make_bundle(const pipeline::Network& network, const Json& report, bool with_reference);

}  // namespace spotter::daemon
