#pragma once

#include <string>

#include "clients/command/inspect/inspection.h"

namespace spotter::clients {

// An SVG picture of the executed steps from top to bottom, coloured by precision, with a line for each
// result from the step that makes it to the steps that read it.
std::string draw_graph(const Inspection& model);

}  // namespace spotter::clients
