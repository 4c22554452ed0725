#pragma once

#include <memory>

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_recalibrate_command();
std::unique_ptr<Command> make_versions_command();
std::unique_ptr<Command> make_rollback_command();
std::unique_ptr<Command> make_export_command();

}  // namespace spotter::clients
