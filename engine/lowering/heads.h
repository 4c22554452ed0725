#pragma once

#include "engine/graph/graph.h"

namespace spotter::engine {

// Detectors flatten their heads, join them and go on working on the whole. This moves that work before the
// join, where it becomes a part of each head's last layer.
Graph join_heads_last(Graph graph);

}  // namespace spotter::engine
