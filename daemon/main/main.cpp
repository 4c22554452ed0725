#include <getopt.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>

#include "common/error.h"
#include "daemon/main/check.h"
#include "daemon/main/extensions.h"
#include "daemon/recalibration/child_process.h"
#include "daemon/recalibration/order.h"
#include "daemon/service/heap.h"
#include "daemon/service/service.h"
#include "daemon/service/signals.h"

namespace spotter::daemon {
namespace {

constexpr int kWrongUsage = 2;
constexpr const char* kUsage = R"(Turns camera and file streams into labels, and publishes them over ZeroMQ.
Usage: spotterd [OPTIONS]

Options:
  --config FILE  The configuration (default: /etc/spotter/config.json)
  --check        Check the configuration, its models and its sources, and exit
  --json         With --check, print JSON in place of text
  --shard I/N    Run only share I of the streams, counted from 0, out of N
  --version      Print the version
  --help         Print this help
)";

struct Arguments {
  std::filesystem::path config = kInstalledConfig;
  Shard shard;
  bool check = false;
  bool json = false;
  std::string reply;  // printed in place of any work
};

Arguments parse_arguments(int argc, char** argv) {
  constexpr std::array<option, 7> kOptions{{{"config", required_argument, nullptr, 'c'},
                                            {"shard", required_argument, nullptr, 's'},
                                            {"check", no_argument, nullptr, 'k'},
                                            {"json", no_argument, nullptr, 'j'},
                                            {"version", no_argument, nullptr, 'v'},
                                            {"help", no_argument, nullptr, 'h'}}};
  Arguments arguments;
  for (int code = 0; (code = ::getopt_long(argc, argv, ":h", kOptions.data(), nullptr)) != -1;) {
    if (code == 'c') arguments.config = optarg;
    if (code == 's') arguments.shard = parse_shard(optarg);
    if (code == 'k') arguments.check = true;
    if (code == 'j') arguments.json = true;
    if (code == 'v') arguments.reply = "spotterd " SPOTTER_VERSION "\n";
    if (code == 'h') arguments.reply = kUsage;
    if (code == ':') fail("{} needs a value", argv[optind - 1]);
    if (code == '?') fail("there is no option {}", argv[optind - 1]);
  }
  if (optind < argc) fail("\"{}\" is not an option; name the configuration with --config", argv[optind]);
  if (arguments.json && !arguments.check) fail("--json goes with --check");
  return arguments;
}

// Each camera takes about twenty descriptors, and the usual soft limit is 1024.
void allow_all_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

int serve(const Arguments& arguments) {
  limit_heap_arenas();
  set_up_logging();
  if (arguments.check) return check_config(arguments.config, arguments.shard, arguments.json) ? 0 : 1;
  catch_signals();
  allow_all_descriptors();
  // Sockets, captured frames and models are for this user and group alone.
  ::umask(S_IRWXO);
  Service(read_config(arguments.config, arguments.shard)).run(all_extensions());
  cancel_exit_deadline();
  return 0;
}

}  // namespace
}  // namespace spotter::daemon

int main(int argc, char** argv) {
  using namespace spotter::daemon;
  if (is_child(argc, argv)) return run_recalibration_process();
  std::optional<Arguments> arguments;
  try {
    arguments = parse_arguments(argc, argv);
    if (arguments->reply.empty()) return serve(*arguments);
    std::fputs(arguments->reply.c_str(), stdout);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spotterd: %s\n%s", error.what(), arguments ? "" : "Add --help for the usage.\n");
    return arguments ? 1 : kWrongUsage;
  }
}
