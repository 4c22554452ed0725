#include "engine/onnx/graph_reader.h"

#include "common/error.h"
#include "engine/graph/limits.h"
#include "engine/onnx/tensor_reader.h"

namespace spotter::engine {
namespace {

// A later opset may give operators attributes that would be ignored.
constexpr int kNewestOpset = 29;

using Names = std::vector<std::string>;
template <typename Message>
using Messages = google::protobuf::RepeatedPtrField<Message>;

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

// The main graph, a branch or the body of a function, and what its names are called in the flat graph.
struct Scope {
  std::string resolve(const std::string& name) const {
    if (const auto own = names.find(name); own != names.end()) return own->second;
    return outer ? outer->resolve(name) : name;
  }
  std::string define(const std::string& name) {
    return name.empty() || prefix.empty() ? name : names[name] = prefix + name;
  }

  const Scope* outer = nullptr;
  size_t depth = 0;
  std::string prefix;
  std::map<std::string, std::string> names;
  const Node* call = nullptr;  // of the function, whose attributes the body may refer to
  Names only_if;
  Names only_unless;
};

class GraphReader {
 public:
  GraphReader(const onnx::ModelProto& model, const std::filesystem::path& folder) : tensors_(folder) {
    note_opsets(model.opset_import());
    for (const auto& function : model.functions()) {
      note_opsets(function.opset_import());
      functions_[{domain_name(function.domain()), function.name()}] = &function;
    }
  }

  Graph read(const onnx::GraphProto& proto) && {
    Scope main;
    graph_.outputs = read_body(proto, main);
    for (const auto& input : proto.input()) {
      if (graph_.constant(input.name())) continue;  // old files list their weights as inputs too
      graph_.inputs.push_back(input.name());
      graph_.types[input.name()] =
          in_context("input '" + input.name() + "'", [&] { return input_type(input); });
    }
    return std::move(graph_);
  }

 private:
  void note_opsets(const Messages<onnx::OperatorSetIdProto>& imports) {
    for (const auto& opset : imports) {
      opsets_.emplace(domain_name(opset.domain()), std::clamp<std::int64_t>(opset.version(), 1, INT32_MAX));
    }
  }

  Scope enter(const Scope& outer) {
    if (outer.depth == kMaxNesting)
      fail("its functions or branches nest deeper than the limit of {}", kMaxNesting);
    return {&outer,        outer.depth + 1,  fmt::format("scope{}:", ++scopes_), {}, outer.call,
            outer.only_if, outer.only_unless};
  }

  // Gives the names of the results.
  Names read_body(const onnx::GraphProto& proto, Scope& scope) {
    if (proto.sparse_initializer_size() > 0)
      fail("it has sparse initializers; save the model with dense ones");
    TensorReader::check_size(proto);
    for (const auto& tensor : proto.initializer())
      graph_.constants[scope.define(tensor.name())] = tensors_.read(tensor);
    for (const auto& node : proto.node()) read_node(node, scope);
    Names results;
    for (const auto& output : proto.output()) results.push_back(scope.resolve(output.name()));
    return results;
  }

  void read_node(const onnx::NodeProto& proto, Scope& scope) {
    if (++nodes_read_ > kMaxNodes) fail("it has more nodes than the limit of {}", kMaxNodes);
    Node node{.op = proto.op_type(), .name = proto.name(), .domain = domain_name(proto.domain())};
    for (const auto& name : proto.input()) node.inputs.push_back(scope.resolve(name));
    for (const auto& name : proto.output()) node.outputs.push_back(scope.define(name));
    const auto opset = opsets_.find(node.domain);
    if (opset == opsets_.end() && node.domain.empty()) {
      fail("the file names no opset, so it is cut short or damaged; copy or export it again");
    }
    if (node.domain.empty() && opset->second > kNewestOpset) {
      fail("it has opset {}, and the newest known is {}; export the model with an older one", opset->second,
           kNewestOpset);
    }
    node.opset = opset == opsets_.end() ? 1 : opset->second;
    for (const auto& attribute : proto.attribute()) {
      const std::string& referred = attribute.ref_attr_name();
      if (referred.empty()) {
        node.attributes[attribute.name()] = read_attribute(attribute);
      } else if (scope.call && scope.call->has(referred)) {
        node.attributes[attribute.name()] = scope.call->attributes.at(referred);
      }
    }
    if (const auto function = functions_.find({node.domain, node.op}); function != functions_.end()) {
      return inline_call(node, *function->second, scope);
    }
    if (node.op == "If" && node.domain.empty()) inline_branches(node, proto, scope);
    add(std::move(node), scope);
  }

  void add(Node node, const Scope& scope) {
    if (!scope.only_if.empty()) node.attributes["only_if"] = scope.only_if;
    if (!scope.only_unless.empty()) node.attributes["only_unless"] = scope.only_unless;
    graph_.nodes.push_back(std::move(node));
  }

  void inline_call(const Node& call, const onnx::FunctionProto& function, const Scope& outer) {
    Scope body = enter(outer);
    body.call = &call;
    for (int i = 0; i < function.input_size(); ++i)
      body.names[function.input(i)] = call.has_input(i) ? call.inputs[i] : "";
    for (const auto& node : function.node()) read_node(node, body);
    for (size_t i = 0; i < std::min<size_t>(call.outputs.size(), function.output_size()); ++i) {
      add({"Identity", {body.resolve(function.output(i))}, {call.outputs[i]}, {}, call.name}, outer);
    }
  }

  void inline_branches(Node& node, const onnx::NodeProto& proto, const Scope& outer) {
    node.inputs.resize(1);
    for (const bool first : {true, false}) {
      const std::string name = first ? "then_branch" : "else_branch";
      const auto branch =
          std::ranges::find(proto.attribute(), name, [](const auto& given) { return given.name(); });
      if (branch == proto.attribute().end() || branch->g().output_size() != proto.output_size()) {
        fail("the If node '{}' lacks a fitting {}; export the model again", node.name, name);
      }
      Scope scope = enter(outer);
      (first ? scope.only_if : scope.only_unless).push_back(node.inputs[0]);
      std::ranges::move(read_body(branch->g(), scope), std::back_inserter(node.inputs));
    }
  }

  Attribute read_attribute(const onnx::AttributeProto& proto) {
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
        return Names(proto.strings().begin(), proto.strings().end());
    }
  }

  Graph graph_;
  TensorReader tensors_;
  std::map<std::string, int> opsets_;
  std::map<std::pair<std::string, std::string>, const onnx::FunctionProto*> functions_;
  size_t nodes_read_ = 0;
  size_t scopes_ = 0;
};

}  // namespace

Graph read_graph(const onnx::ModelProto& model, const std::filesystem::path& folder) {
  return GraphReader(model, folder).read(model.graph());
}

}  // namespace spotter::engine
