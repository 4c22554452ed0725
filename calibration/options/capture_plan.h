#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string_view>

#include "common/json/object_reader.h"

namespace spotter::calibration {

// Why a frame is captured.
enum class Trigger { disagreement, threshold, novelty, interval };
inline constexpr std::array<std::string_view, 4> kTriggerNames{"disagreement", "threshold", "novelty",
                                                               "interval"};

constexpr std::string_view to_string(Trigger trigger) { return kTriggerNames[static_cast<int>(trigger)]; }

struct CapturePlan {
  std::int64_t frames = 0;  // it ends after so many; 0 for no limit
  double duration_s = 86'400;
  double interval_s = 60;  // each trigger fires at most once in this much of the stream's own time
  double quota_mb = 1000;
  std::set<Trigger> triggers{Trigger::disagreement, Trigger::threshold, Trigger::novelty, Trigger::interval};

  bool operator==(const CapturePlan&) const = default;
};

// With "frames" somebody is waiting, so the interval and the duration default to less.
CapturePlan read_capture_plan(ObjectReader& object);
Json capture_plan_json(const CapturePlan& plan);

}  // namespace spotter::calibration
