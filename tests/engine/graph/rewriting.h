#pragma once

#include <gmock/gmock.h>

#include "engine/ops/interpreter.h"
#include "engine/passes/prepare.h"
#include "tests/support/graph_builder.h"

namespace spotter::engine {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::GraphBuilder;
using ::testing::HasSubstr;
using testing::operators_of;
using List = std::vector<std::int64_t>;

// The graph in canonical operators, with nothing fused or moved.
Graph imported(Graph graph);

// Prepares the graph and checks that its results stay, also through a file. Random inputs are the default.
Graph checked(const Graph& graph, std::vector<Tensor> inputs = {}, float tolerance = 1e-5f);

// The first output for one input.
std::vector<float> result_of(const Graph& prepared, const std::vector<float>& input);

}  // namespace spotter::engine
