#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_eval();
std::unique_ptr<Command> make_doctor();

}  // namespace spotter::clients
