#pragma once

#include <span>

#include "clients/command/command.h"

namespace spotter::clients {

// Parses the command line, runs the subcommand that it names and reports any error.
ExitStatus run_command_line(std::span<const CommandEntry> commands, int argc, char** argv);

}  // namespace spotter::clients
