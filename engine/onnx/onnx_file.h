#pragma once

#include <filesystem>
#include <string>

#include "engine/graph/graph.h"

namespace spotter::engine {

// The graph as the file has it, with its external data. Calls of the model's own functions are inlined, and
// so are both branches of an If: their nodes list its condition in the attribute "only_if" or "only_unless",
// and the If reads the condition, the results of the first branch, and those of the second.
Graph read_onnx(const std::filesystem::path& path);

// A file that holds one TensorProto, as the test data of ONNX models does.
Tensor read_onnx_tensor(const std::filesystem::path& path);

// The bytes of a standard ONNX file, the same for the same graph.
std::string serialize_onnx(const Graph& graph);
// What read_onnx() would give for a file of those bytes.
Graph deserialize_onnx(const std::string& bytes);

}  // namespace spotter::engine
