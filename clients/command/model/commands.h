#pragma once

#include "clients/command/command.h"

namespace spotter::clients {

std::unique_ptr<Command> make_profile_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_infer_command();

}  // namespace spotter::clients
