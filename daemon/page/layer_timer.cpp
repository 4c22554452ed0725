#include "daemon/page/layer_timer.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace spotter::daemon {

bool LayerTimer::run_once() {
  constexpr int kMostRuns = 20;
  constexpr double kEnoughSeconds = 0.5;
  std::vector<double> step_seconds(model_->steps().size());
  least_seconds_.resize(step_seconds.size(), INFINITY);
  if (!session_) session_.emplace(model_);
  session_->run(nullptr, step_seconds);
  for (size_t i = 0; i < step_seconds.size(); ++i) {
    least_seconds_[i] = std::min(least_seconds_[i], step_seconds[i]);
    spent_s_ += step_seconds[i];
  }
  return ++runs_ >= kMostRuns || (runs_ > 1 && spent_s_ >= kEnoughSeconds);
}

Json LayerTimer::report() const {
  Json layers = Json::array();
  for (size_t i = 0; i < least_seconds_.size(); ++i) {
    const engine::StepInfo& step = model_->steps()[i];
    layers.push_back({{"name", step.name},
                      {"operation", step.operation},
                      {"precision", step.precision},
                      {"conversion_reason", step.conversion_reason},
                      {"multiplications", step.multiplications},
                      {"ms", 1e3 * least_seconds_[i]}});
  }
  return {{"runs", runs_}, {"layers", std::move(layers)}};
}

}  // namespace spotter::daemon
