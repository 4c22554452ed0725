#include "calibration/jobs/terminal_job.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cassert>
#include <cmath>
#include <cstdio>

namespace spotter::calibration {
namespace {

std::atomic<Job*> interruptible_job{nullptr};

void cancel_interruptible_job(int /*signal*/) {
  if (Job* job = interruptible_job) job->cancel();
}

std::string describe(const Progress& progress) {
  std::string line = fmt::format("{}: {} of {}", progress.stage, progress.done, progress.total);
  if (progress.seconds_left) {
    const long seconds = std::lround(std::ceil(*progress.seconds_left));
    line += fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  return line;
}

// The cursor stays at the line's start, so that a message can take the line's place.
void redraw(const Progress& progress) {
  const std::string line = progress.done == progress.total ? "" : describe(progress);
  std::fputs(fmt::format("\x1b[K{}\r", line).c_str(), stderr);
}

}  // namespace

Job::Listener progress_on_stderr() {
  if (::isatty(STDERR_FILENO)) return redraw;
  return [printed = std::chrono::steady_clock::time_point()](const Progress& progress) mutable {
    const auto now = std::chrono::steady_clock::now();
    if (progress.done > 0 && now - printed < std::chrono::seconds(10)) return;
    printed = now;
    std::fputs((describe(progress) + '\n').c_str(), stderr);
  };
}

TerminalJob::TerminalJob(Job::Listener listener) : job_(pool_, std::move(listener)) {
  assert(interruptible_job == nullptr);
  interruptible_job = &job_;
  struct sigaction action {};
  action.sa_handler = cancel_interruptible_job;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  ::sigaction(SIGINT, &action, &former_interrupt_);
  ::sigaction(SIGTERM, &action, &former_terminate_);
}

TerminalJob::~TerminalJob() {
  ::sigaction(SIGINT, &former_interrupt_, nullptr);
  ::sigaction(SIGTERM, &former_terminate_, nullptr);
  interruptible_job = nullptr;
  if (::isatty(STDERR_FILENO)) redraw({});
}

}  // namespace spotter::calibration
