#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "daemon/extension/extension.h"
#include "daemon/recalibration/order.h"
#include "daemon/versions/ledger.h"
#include "daemon/versions/version_files.h"

namespace spotter::daemon {

// Runs recalibrations one after another, each in a child process, and swaps in what they accept. It lives on
// the service's thread.
class Recalibrator {
 public:
  Recalibrator(Host& host, Ledger& ledger, const VersionFiles& files)
      : host_(host), ledger_(ledger), files_(files) {}

  // `call`, unless null, gets the progress and the result, and abandoning it cancels the work.
  void start(const std::string& stream, const RecalibrationRequest& request, std::shared_ptr<Call> call);
  void tick();

  bool is_busy_with(const std::string& stream) const;
  // Of the stream's latest recalibration since the daemon started.
  Json state_of(const std::string& stream, bool with_report) const;
  // Put off while a child may be writing one.
  void remove_unused_versions();

 private:
  struct Run;
  struct Outcome;
  using RunPointer = std::shared_ptr<Run>;

  void launch(const RunPointer& run);
  Outcome work(const RunPointer& run, const Json& order, const std::stop_token& stop) const;
  void conclude(Run& run, const Outcome& outcome);
  void swap_in(const Run& run, const Outcome& outcome);
  void end(Run& run, const std::string& state, const std::string& text);
  void announce(const Run& run, const std::string& event, Severity severity) const;

  Host& host_;
  Ledger& ledger_;
  const VersionFiles& files_;
  int runs_ = 0;
  std::map<std::string, RunPointer> latest_;  // by stream
  std::deque<RunPointer> queue_;              // the first may be running
  std::jthread worker_;
};

}  // namespace spotter::daemon
