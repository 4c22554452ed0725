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

Graph graph_of(const onnx::ModelProto& model, const std::filesystem::path& folder) {
  Graph graph = read_graph(model, folder);
  for (const auto& entry : model.metadata_props()) graph.metadata[entry.key()] = entry.value();
  return graph;
}

}  // namespace

Graph read_onnx(const std::filesystem::path& path) {
  const onnx::ModelProto model = parse_model(path);
  return in_context(path.string(), [&] { return graph_of(model, path.parent_path()); });
}

Graph deserialize_onnx(const std::string& bytes) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) fail("these bytes are no ONNX model");
  return graph_of(model, {});
}

Tensor read_onnx_tensor(const std::filesystem::path& path) {
  onnx::TensorProto proto;
  if (!proto.ParseFromString(read_file(path, kMaxModelFileBytes)))
    fail("{} is no ONNX tensor", path.string());
  return TensorReader(path.parent_path()).read(proto);
}

}  // namespace spotter::engine
