#pragma once

#include <span>

#include "clients/command/inspect/inspection.h"

namespace spotter::clients {

Json inspection_to_json(const Inspection& model);

// A column for each model.
void print_summary(std::span<const Inspection> models);
// One model's steps. Several models' layers stand side by side where they have the same names.
void print_layers(std::span<const Inspection> models);

}  // namespace spotter::clients
