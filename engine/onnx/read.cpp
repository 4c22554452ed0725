#include <onnx/onnx_pb.h>

#include "common/error.h"
#include "common/files.h"
#include "engine/graph/limits.h"
#include "engine/onnx/foreign_files.h"
#include "engine/onnx/onnx_file.h"
#include "engine/onnx/tensor_reader.h"

namespace spotter::engine {
namespace {

std::string domain_name(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

TensorType input_type(const onnx::ValueInfoProto& input) {
  if (!input.type().has_tensor_type())
    fail("it is a sequence, a map or an optional; only tensors are supported");
  const auto& declared = input.type().tensor_type();
  TensorType type{from_onnx_code(declared.elem_type())};
  // An input that does not even state its rank is taken for a batch of pictures.
  if (!declared.has_shape()) type.shape.assign(4, -1);
  for (const auto& size : declared.shape().dim()) {
    type.shape.push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : -1);
  }
  return type;
}

class GraphReader {
 public:
  GraphReader(const onnx::ModelProto& model, const std::filesystem::path& folder) : tensors_(folder) {
    for (const auto& opset : model.opset_import()) {
      opsets_[domain_name(opset.domain())] = std::clamp<std::int64_t>(opset.version(), 1, INT32_MAX);
    }
  }

  Graph read(const onnx::GraphProto& proto) {
    if (proto.node_size() > kMaxNodes)
      fail("it has {} nodes, over the limit of {}", proto.node_size(), kMaxNodes);
    if (proto.sparse_initializer_size() > 0)
      fail("it has sparse initializers; save the model with dense ones");
    TensorReader::check_size(proto);
    Graph graph;
    for (const auto& tensor : proto.initializer()) graph.constants[tensor.name()] = tensors_.read(tensor);
    for (const auto& input : proto.input()) {
      if (graph.constant(input.name())) continue;  // old files list their weights as inputs too
      graph.inputs.push_back(input.name());
      graph.types[input.name()] =
          in_context("input '" + input.name() + "'", [&] { return input_type(input); });
    }
    for (const auto& output : proto.output()) graph.outputs.push_back(output.name());
    for (const auto& node : proto.node()) graph.nodes.push_back(read(node));
    return graph;
  }

 private:
  Node read(const onnx::NodeProto& proto) {
    Node node{.op = proto.op_type(),
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()},
              .name = proto.name(),
              .domain = domain_name(proto.domain())};
    const auto opset = opsets_.find(node.domain);
    if (opset == opsets_.end() && node.domain.empty()) {
      fail("the file names no opset, so it is cut short or damaged; copy or export it again");
    }
    node.opset = opset == opsets_.end() ? 1 : opset->second;
    for (const auto& attribute : proto.attribute()) node.attributes[attribute.name()] = read(attribute);
    return node;
  }

  Attribute read(const onnx::AttributeProto& proto) {
    using Kind = onnx::AttributeProto;
    switch (proto.type()) {
      case Kind::INT:
        return proto.i();
      case Kind::FLOAT:
        return proto.f();
      case Kind::STRING:
        return proto.s();
      case Kind::TENSOR:
        return tensors_.read(proto.t());
      case Kind::INTS:
        return std::vector<std::int64_t>(proto.ints().begin(), proto.ints().end());
      case Kind::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      // Kinds that no supported operator takes become an empty list, which whatever reads them refuses.
      default:
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    }
  }

  TensorReader tensors_;
  std::map<std::string, int> opsets_;
};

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
  Graph graph =
      in_context(path.string(), [&] { return GraphReader(model, path.parent_path()).read(model.graph()); });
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
