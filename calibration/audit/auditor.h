#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "calibration/audit/stream_audit.h"
#include "calibration/sampling/budget.h"

namespace spotter::calibration {

// A frame on which the two models would publish different things.
struct Disagreement {
  std::int64_t id = 0;
  std::string stream;
  NetworkPointer network;
  pipeline::ServedInput input;
  std::vector<Finding> served;
  std::vector<Finding> reference;
};

// Audits every stream on one thread of its own, so that overloaded workers cannot starve it, and within one
// budget. Any thread may call it.
class Auditor {
 public:
  // Both are called on the auditor's thread.
  struct Listener {
    std::function<void(const std::string& stream, const AuditEvent&, const AuditStatus&)> on_event;
    std::function<void(const std::string& stream, const Sighting&)> on_disagreement;
  };

  explicit Auditor(Listener listener) : listener_(std::move(listener)) {}
  ~Auditor();

  void configure(const AuditOptions& options);
  // Begins afresh, unless the stream is being followed with this network already.
  void follow(AuditSetup setup);
  void forget(const std::string& stream);

  // For each frame, in order. It returns at once, with a copy of the frame if its turn has come.
  void observe(const std::string& stream, const Served& served);
  // At least a few times a second.
  void tick();

  // Null for a stream that is not followed.
  std::shared_ptr<const AuditStatus> status(const std::string& stream) const;
  // The latest few, the newest first.
  std::vector<std::shared_ptr<const Disagreement>> disagreements(const std::string& stream) const;
  double cpu_seconds() const;

  // Brings the stream's status and history up to date, and then runs `task` on the auditor's thread.
  void when_current(const std::string& stream, std::function<void()> task);

 private:
  struct Watch;
  using WatchPointer = std::shared_ptr<Watch>;

  void close(const WatchPointer& watch);
  void audit(Watch& watch, const Sighting& sighting);
  void update(Watch& watch, bool at_once);
  void set_status(Watch& watch, const AuditStatus& status);
  void keep(Disagreement disagreement);

  Listener listener_;
  Workbench workbench_;       // of the auditor's thread
  mutable std::mutex mutex_;  // guards the rest
  AuditOptions options_;
  Budget budget_;
  std::map<std::string, WatchPointer> watches_;
  std::deque<std::shared_ptr<const Disagreement>> disagreements_;
  std::int64_t last_id_ = 0;
  double cpu_seconds_ = 0;
  bool updating_ = false;
  bool stopping_ = false;
  Budget::Clock::time_point updated_;
  WorkerPool thread_{1};  // last, so that its tasks end before the rest goes
};

}  // namespace spotter::calibration
