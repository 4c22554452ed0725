#include <vector>

#include "clients/command/accuracy/commands.h"
#include "clients/command/audit/commands.h"
#include "clients/command/inspect/commands.h"
#include "clients/command/model/commands.h"
#include "clients/command/operate/commands.h"
#include "clients/command/quantize/commands.h"
#include "clients/command/run/commands.h"
#include "clients/command/shell/shell.h"
#include "clients/command/versions/commands.h"

int main(int argc, char** argv) {
  using namespace spotter::clients;
  // In the order of the help.
  const std::vector<CommandEntry> commands = {
      // Streams
      {"run", make_run_command, "Label one video or camera in the foreground"},

      // The service
      {"watch", make_watch, "Print the labels and events that the service publishes"},
      {"status", make_status, "Show the service's streams, their rates and its load"},
      {"reload", make_reload, "Make the service read its configuration again"},
      {"keygen", make_keygen, "Make a key pair for encrypted connections"},

      // Models
      {"inspect", make_inspect_command, "Show what a model holds and how it is executed"},
      {"profile", make_profile_command, "Time each executed layer of a model"},
      {"bench", make_bench_command, "Measure the throughput and latency of a model"},
      {"infer", make_infer_command, "Run a model on .npy tensors and save its raw outputs"},

      // Accuracy
      {"eval", make_eval, "Measure accuracy against labels, or agreement with another model"},
      {"doctor", make_doctor, "Find out why a model does badly"},
      {"quantize", make_quantize_command, "Make an INT8 model, within a bound on what it loses"},

      // The audit loop
      {"audit", make_audit, "Show how well a stream's model agrees with FP32"},
      {"capture", make_capture, "Capture a stream's frames, export them, and import corrected labels"},
      {"recalibrate", make_recalibrate_command, "Quantize on a stream's own frames, and swap if no worse"},
      {"versions", make_versions_command, "List the versions of a stream's model"},
      {"rollback", make_rollback_command, "Go back to the version before the last swap"},
      {"export", make_export_command, "Write the running model as a folder for another machine"},
  };
  return static_cast<int>(run_command_line(commands, argc, argv));
}
