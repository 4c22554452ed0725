#pragma once

#include <string>

#include "common/json/object_reader.h"

namespace spotter {

// A password or token, given by one of three keys: KEY holds it, KEY_file names a file that holds it, and
// KEY_credential names a systemd credential. Empty if none is there. No Error quotes it.
std::string read_secret(ObjectReader& object, const std::string& key);

// The one line that the file holds.
std::string read_secret_file(const std::filesystem::path& file);

}  // namespace spotter
