#pragma once

#include <csignal>

#include "calibration/jobs/job.h"

namespace spotter::calibration {

// Shows progress on stderr: one line that is redrawn on a terminal, and otherwise a line for each
// stage and every ten seconds.
Job::Listener progress_on_stderr();

// A command's job, on all cores. Ctrl-C or SIGTERM cancels it, and a second one ends the process.
// Only one may exist at a time.
class TerminalJob {
 public:
  explicit TerminalJob(Job::Listener listener = progress_on_stderr());
  ~TerminalJob();
  TerminalJob(const TerminalJob&) = delete;
  TerminalJob& operator=(const TerminalJob&) = delete;

  Job& job() { return job_; }

 private:
  WorkerPool pool_;
  Job job_;
  struct sigaction former_interrupt_ {};
  struct sigaction former_terminate_ {};
};

}  // namespace spotter::calibration
