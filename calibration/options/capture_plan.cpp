#include "calibration/options/capture_plan.h"

#include <nlohmann/json.hpp>

namespace spotter::calibration {

CapturePlan read_capture_plan(ObjectReader& object) {
  constexpr double kYear = 366 * 86'400;
  CapturePlan plan;
  plan.frames = object.integer("frames", 0, 1, 10'000'000);
  plan.duration_s = object.number("duration_s", plan.frames > 0 ? 3600 : plan.duration_s, 0.1, kYear);
  plan.interval_s = object.number("interval_s", plan.frames > 0 ? 0.2 : plan.interval_s, 0, kYear);
  plan.quota_mb = object.number("quota_mb", plan.quota_mb, 0.01, 1e6);
  if (const auto triggers = object.find("triggers")) {
    plan.triggers.clear();
    for (const ValueReader& name : triggers->list(1))
      plan.triggers.insert(static_cast<Trigger>(name.choice(kTriggerNames)));
  }
  return plan;
}

Json capture_plan_json(const CapturePlan& plan) {
  Json object{{"frames", plan.frames > 0 ? Json(plan.frames) : Json()},
              {"duration_s", plan.duration_s},
              {"interval_s", plan.interval_s},
              {"quota_mb", plan.quota_mb}};
  for (const Trigger trigger : plan.triggers) object["triggers"].push_back(to_string(trigger));
  return object;
}

}  // namespace spotter::calibration
