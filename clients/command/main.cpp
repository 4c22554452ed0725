#include <vector>

#include "clients/command/accuracy/commands.h"
#include "clients/command/shell/shell.h"

int main(int argc, char** argv) {
  using namespace spotter::clients;
  // In the order of the help.
  const std::vector<CommandEntry> commands = {
      // Streams

      // The service

      // Models

      // Accuracy
      {"eval", make_eval, "Measure accuracy against labels, or agreement with another model"},
      {"doctor", make_doctor, "Find out why a model does badly"},

      // The audit loop
  };
  return static_cast<int>(run_command_line(commands, argc, argv));
}
