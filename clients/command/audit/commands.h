#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_audit();
std::unique_ptr<Command> make_capture();

}  // namespace spotter::clients
