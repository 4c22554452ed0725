#pragma once

#include <unordered_map>

#include "engine/graph/graph.h"

namespace spotter::engine {

// Refuses NaN and infinite weights under the names that the file gives them, through any folding.
class FiniteCheck {
 public:
  // For a node that stays. Infinite bounds, pads and masks pass.
  void check_inputs(const Node& node, const Graph& graph, const Wiring& wiring);
  // For a node that folds to `results`. Infinities are judged where they end up.
  void check_folded(const Node& node, const Graph& graph, std::span<const Tensor> results);

 private:
  struct Finding {
    bool infinite = false;
    std::vector<std::string> sources;  // what a folded constant was computed from
  };
  const Finding& examine(const std::string& name, const Tensor& value, std::vector<std::string> sources = {});

  std::unordered_map<std::string, Finding> findings_;
};

}  // namespace spotter::engine
