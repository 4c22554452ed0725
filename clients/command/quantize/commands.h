#pragma once

#include <memory>

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_quantize_command();

}  // namespace spotter::clients
