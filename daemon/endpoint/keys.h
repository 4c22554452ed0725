#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/json/object_reader.h"

// Keys for ZeroMQ's CURVE encryption, each as 40 characters of Z85. A key file holds one such line.
namespace spotter::daemon {

struct KeyPair {
  std::string public_key;
  std::string secret_key;

  bool operator==(const KeyPair&) const = default;
};

// Throws if the text is not a key.
std::string checked_key(std::string key);

KeyPair new_key_pair();
KeyPair key_pair_of(const std::string& secret_key);
KeyPair read_key_pair(const std::filesystem::path& secret_key_file);

// `text` is the key itself, or the name of its file, which ends in ".pub" and starts at `folder`.
std::string read_public_key(const std::string& text, const std::filesystem::path& folder = {});

// Who may connect to the daemon's TCP endpoints. The holder of its own key always may.
struct CurveOptions {
  KeyPair own;
  std::vector<std::string> allowed_keys;  // may subscribe
  std::vector<std::string> control_keys;  // may subscribe and send commands
};

std::optional<CurveOptions> read_curve_options(ObjectReader& root, const std::filesystem::path& folder);

}  // namespace spotter::daemon
