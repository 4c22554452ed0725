#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_watch();
std::unique_ptr<Command> make_status();
std::unique_ptr<Command> make_reload();
std::unique_ptr<Command> make_keygen();

}  // namespace spotter::clients
