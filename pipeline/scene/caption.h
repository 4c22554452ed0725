#pragma once

#include <fmt/core.h>

#include <string>

#include "pipeline/decode/label.h"

namespace spotter::pipeline {

// A label for people, such as "car #3 0.91 (minivan 0.62)".
inline std::string caption_of(const Label& label) {
  if (label.best_guess) {
    return fmt::format("{} (best guess: {} {:.2f})", label.name, label.best_guess->name, label.confidence);
  }
  std::string text = label.name;
  if (label.track != 0) text += fmt::format(" #{}", label.track);
  text += fmt::format(" {:.2f}", label.confidence);
  for (const auto& verdict : label.stages)
    text += fmt::format(" ({} {:.2f})", verdict.name, verdict.confidence);
  return text;
}

}  // namespace spotter::pipeline
