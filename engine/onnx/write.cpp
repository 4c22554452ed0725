#include <onnx/onnx_pb.h>

#include "common/error.h"
#include "engine/graph/limits.h"
#include "engine/onnx/onnx_file.h"

namespace spotter::engine {
namespace {

constexpr int kIrVersion = 10;  // the first that allows opset 21

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(onnx_code(tensor.element()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.set_raw_data(tensor.data(), tensor.type().bytes());
}

struct AttributeWriter {
  using Kind = onnx::AttributeProto;
  onnx::AttributeProto& proto;

  Kind::AttributeType operator()(std::int64_t value) const {
    proto.set_i(value);
    return Kind::INT;
  }
  Kind::AttributeType operator()(float value) const {
    proto.set_f(value);
    return Kind::FLOAT;
  }
  Kind::AttributeType operator()(const std::string& value) const {
    proto.set_s(value);
    return Kind::STRING;
  }
  Kind::AttributeType operator()(const Tensor& value) const {
    write_tensor(value, *proto.mutable_t());
    return Kind::TENSOR;
  }
  Kind::AttributeType operator()(const std::vector<std::int64_t>& values) const {
    proto.mutable_ints()->Add(values.begin(), values.end());
    return Kind::INTS;
  }
  Kind::AttributeType operator()(const std::vector<float>& values) const {
    proto.mutable_floats()->Add(values.begin(), values.end());
    return Kind::FLOATS;
  }
  Kind::AttributeType operator()(const std::vector<std::string>& values) const {
    for (const auto& value : values) proto.add_strings(value);
    return Kind::STRINGS;
  }
};

void write_node(const Node& node, onnx::NodeProto& proto) {
  proto.set_op_type(node.op);
  proto.set_name(node.name);
  if (!node.domain.empty()) proto.set_domain(node.domain);
  for (const auto& input : node.inputs) proto.add_input(input);
  for (const auto& output : node.outputs) proto.add_output(output);
  for (const auto& [name, value] : node.attributes) {
    auto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    attribute.set_type(std::visit(AttributeWriter{attribute}, value));
  }
}

// The engine's own operators become standard ones, from which prepare() makes them again.
std::vector<Node> standard_nodes(const Graph& graph) {
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    if (node.domain != "spotter" || node.op != "Binarize") {
      nodes.push_back(node);
      continue;
    }
    std::string above = node.outputs[0] + "/above";
    while (graph.types.contains(above) || graph.constant(above)) above += '_';
    const char* comparison = node.integer("strict", 0) != 0 ? "Greater" : "GreaterOrEqual";
    nodes.push_back({comparison, {node.inputs[0], node.inputs[1]}, {above}, {}, above});
    nodes.push_back({"Where", {above, node.inputs[3], node.inputs[2]}, node.outputs, {}, node.name});
  }
  return nodes;
}

void write_value(const Graph& graph, const std::string& name, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  const auto type = graph.types.find(name);
  if (type == graph.types.end()) return;
  auto& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx_code(type->second.element));
  auto& shape = *tensor.mutable_shape();
  for (const std::int64_t size : type->second.shape) {
    auto& dimension = *shape.add_dim();
    if (size >= 0) dimension.set_dim_value(size);
  }
}

void write_opsets(const std::vector<Node>& nodes, onnx::ModelProto& model) {
  std::map<std::string, int> versions;
  for (const Node& node : nodes) versions[node.domain] = std::max(versions[node.domain], node.opset);
  versions.emplace("", kOpset);
  for (const auto& [domain, version] : versions) {
    auto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
}

}  // namespace

std::string serialize_onnx(const Graph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("spotter");
  const std::vector<Node> nodes = standard_nodes(graph);
  write_opsets(nodes, model);
  for (const auto& [key, value] : graph.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  auto& proto = *model.mutable_graph();
  proto.set_name("main");
  for (const Node& node : nodes) write_node(node, *proto.add_node());
  for (const auto& [name, value] : graph.constants) {
    auto& initializer = *proto.add_initializer();
    initializer.set_name(name);
    write_tensor(value, initializer);
  }
  for (const auto& name : graph.inputs) write_value(graph, name, *proto.add_input());
  for (const auto& name : graph.outputs) write_value(graph, name, *proto.add_output());
  if (model.ByteSizeLong() > kMaxModelFileBytes)
    fail("the model is over the 2 GiB that one ONNX file can hold");
  return model.SerializeAsString();
}

}  // namespace spotter::engine
