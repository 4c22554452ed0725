#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_watch_command();
std::unique_ptr<Command> make_status_command();
std::unique_ptr<Command> make_reload_command();
std::unique_ptr<Command> make_keygen_command();

}  // namespace spotter::clients
