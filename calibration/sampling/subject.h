#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

namespace spotter::calibration {

// What is audited and captured as one: a stream's own model, or a stage of its cascade.
struct Subject {
  std::filesystem::path folder;  // the stream's, in the state folder
  std::string stream;
  std::string stage;  // empty for the stream's own model

  std::string name() const { return stage.empty() ? stream : stream + "/" + stage; }

  // Such as "captures.sqlite", or "captures-colour.sqlite" for a stage.
  std::filesystem::path database(const std::string& kind) const {
    std::string stem = stage.empty() ? kind : kind + "-" + stage;
    std::ranges::replace(stem, '/', '_');
    return folder / (stem + ".sqlite");
  }
};

}  // namespace spotter::calibration
