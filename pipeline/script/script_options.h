#pragma once

#include <filesystem>

namespace spotter::pipeline {

struct ScriptOptions {
  std::filesystem::path file;  // empty: the card's, if it names one
  double timeout_s = 2;        // for one frame

  bool operator==(const ScriptOptions&) const = default;
};

}  // namespace spotter::pipeline
