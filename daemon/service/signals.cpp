#include "daemon/service/signals.h"

#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace spotter::daemon {
namespace {

constexpr itimerval kExitDeadline{.it_value = {1, 800'000}};

std::atomic<bool> stop_signalled{false};
std::atomic<bool> reload_signalled{false};

void on_signal(int number) {
  if (number == SIGHUP) reload_signalled = true;
  if ((number == SIGTERM || number == SIGINT) && !stop_signalled.exchange(true)) {
    ::setitimer(ITIMER_REAL, &kExitDeadline, nullptr);
  }
  if (number == SIGALRM && stop_signalled) {
    constexpr std::string_view kNotice = "spotterd: exiting without waiting for a busy thread\n";
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, kNotice.data(), kNotice.size());
    ::_exit(0);
  }
}

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  // A closed pipe and a file size limit show as errors of the write.
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGPIPE, SIGXFSZ}) {
    ::sigaction(number, &action, nullptr);
  }
}

void cancel_exit_deadline() {
  constexpr itimerval kNever{};
  ::setitimer(ITIMER_REAL, &kNever, nullptr);
}

bool stop_requested() { return stop_signalled; }
bool take_reload_request() { return reload_signalled.exchange(false); }

}  // namespace spotter::daemon
