#include <onnx/onnx_pb.h>

#include "common/error.h"
#include "common/files.h"
#include "engine/graph/limits.h"
#include "engine/onnx/foreign_files.h"
#include "engine/onnx/graph_reader.h"
#include "engine/onnx/onnx_file.h"
#include "engine/onnx/tensor_reader.h"

namespace spotter::engine {
namespace {

onnx::ModelProto parse_model(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::string content =
      std::filesystem::is_directory(path, ignored) ? "" : read_file(path, kMaxModelFileBytes);
  onnx::ModelProto model;
  if (!model.ParseFromString(content) || model.graph().output().empty()) {
    fail("{}: {}", path.string(), explain_foreign_file(path, content));
  }
  return model;
}

}  // namespace

Graph read_onnx(const std::filesystem::path& path) {
  const onnx::ModelProto model = parse_model(path);
  Graph graph = in_context(path.string(), [&] { return read_graph(model, path.parent_path()); });
  for (const auto& entry : model.metadata_props()) graph.metadata[entry.key()] = entry.value();
  return graph;
}

Tensor read_onnx_tensor(const std::filesystem::path& path) {
  onnx::TensorProto proto;
  if (!proto.ParseFromString(read_file(path, kMaxModelFileBytes)))
    fail("{} is no ONNX tensor", path.string());
  return TensorReader(path.parent_path()).read(proto);
}

}  // namespace spotter::engine
