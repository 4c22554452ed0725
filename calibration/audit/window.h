#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibration/audit/history.h"

namespace spotter::calibration {

// The latest evidence. Each class has a window of its own, so that frames of parked cars do not push out the
// few that show a person, and frames in which neither model finds anything push out nothing.
class AuditWindow {
 public:
  static constexpr int kFrames = 300;

  void add(const AuditedFrame& frame);
  void drop_before(Time time);
  Agreement summary() const;

 private:
  std::deque<AuditedFrame> all_;
  std::map<int, std::deque<AuditedFrame>> by_class_;
};

// Names the state of a model from a window's summary, and remembers why it was degraded.
class AgreementJudge {
 public:
  enum class State { ok, degraded, too_little_evidence, unaudited };
  struct Ruling {
    State state = State::too_little_evidence;
    std::string reason;
  };

  Ruling judge(const Agreement& agreement, const std::vector<std::string>& classes, double bound);

 private:
  std::optional<int> culprit_;  // a class, or -1 for all together
};

using AuditState = AgreementJudge::State;
std::string_view to_string(AuditState state);

}  // namespace spotter::calibration
