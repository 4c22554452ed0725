#pragma once

#include <string>
#include <vector>

#include "pipeline/card/card.h"

namespace spotter::calibration {

// The parts of a card that people get wrong.
enum class Setting { channels, scaling, resize, class_offset };

std::string_view to_string(Setting setting);

// How a card would read a picture and number its classes after a change.
struct Variant {
  pipeline::InputSpec input;
  int class_offset = 0;  // added to each class that the model reports
};

struct Remedy {
  Setting setting;
  std::string change;  // what to write in the card, or to do to the label file
  Variant variant;
};

// Every variant that differs from `current` in one setting. Only labels can show a class offset.
std::vector<Remedy> remedies_for(const Variant& current, bool has_labels);

}  // namespace spotter::calibration
