#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_inspect_command();

}  // namespace spotter::clients
