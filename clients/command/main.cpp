#include <vector>

#include "clients/command/shell/shell.h"

int main(int argc, char** argv) {
  using namespace spotter::clients;
  // In the order of the help.
  const std::vector<CommandEntry> commands = {
      // Streams

      // The service

      // Models

      // Accuracy

      // The audit loop
  };
  return static_cast<int>(run_command_line(commands, argc, argv));
}
