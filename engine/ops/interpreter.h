#pragma once

#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace spotter::engine {

// Runs a prepared graph node by node with the operators' plain loops: the twin that fast plans are
// compared with.
std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs);

}  // namespace spotter::engine
