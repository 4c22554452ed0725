#pragma once

#include "engine/plan/plan.h"

namespace spotter::engine {

// Chooses kernels and layouts for a prepared graph, and packs its weights.
Plan lower(const Graph& graph, const CompileOptions& options);

}  // namespace spotter::engine
