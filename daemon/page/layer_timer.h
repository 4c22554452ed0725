#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "common/json/json_file.h"
#include "engine/runtime/session.h"

namespace spotter::daemon {

// Times a model's steps beside the running streams, a run at a time. Each step keeps its least time, since
// the streams compete for the cores.
class LayerTimer {
 public:
  explicit LayerTimer(std::shared_ptr<const engine::Model> model) : model_(std::move(model)) {}

  // Returns whether there have been enough runs.
  bool run_once();
  Json report() const;

 private:
  std::shared_ptr<const engine::Model> model_;
  std::optional<engine::Session> session_;  // made by the first run, off the service's thread
  std::vector<double> least_seconds_;
  int runs_ = 0;
  double spent_s_ = 0;
};

}  // namespace spotter::daemon
