#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "engine/graph/graph.h"

namespace spotter::engine {

// The model's graph as read_onnx() gives it. External data lies in or below `folder`.
Graph read_graph(const onnx::ModelProto& model, const std::filesystem::path& folder);

}  // namespace spotter::engine
