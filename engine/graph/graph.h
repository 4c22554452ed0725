#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/graph/tensor.h"

namespace spotter::engine {

// The version of ONNX's own operators whose form the nodes of a prepared graph have.
constexpr int kOpset = 21;

using Attribute = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>, Tensor>;

// One operator, with ONNX's meaning. Tensors go by name; an omitted optional one has the name "".
struct Node {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::string name;
  std::string domain;  // "" is ONNX's own
  int opset = kOpset;  // the version of `domain` that gives this node its meaning

  bool has(std::string_view attribute) const { return attributes.contains(attribute); }
  bool has_input(size_t index) const { return index < inputs.size() && !inputs[index].empty(); }

  // An attribute, or `absent`. One of another type is an Error.
  std::int64_t integer(std::string_view attribute, std::int64_t absent) const;
  float real(std::string_view attribute, float absent) const;
  std::string text(std::string_view attribute, const std::string& absent) const;
  std::vector<std::int64_t> integers(std::string_view attribute,
                                     const std::vector<std::int64_t>& absent = {}) const;
  std::vector<float> reals(std::string_view attribute, const std::vector<float>& absent = {}) const;
};

// An editable network. Each node stands after the nodes that make its inputs.
struct Graph {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Node> nodes;
  std::map<std::string, Tensor> constants;
  // The inputs' types as read; after shape inference, the type of every tensor that is no constant.
  std::map<std::string, TensorType> types;
  std::map<std::string, std::string> metadata;

  // Null when `name` is no constant.
  const Tensor* constant(const std::string& name) const;
  const TensorType& type_of(const std::string& name) const;
};

// Who makes and who reads each tensor. Adding or removing nodes makes it stale.
class Wiring {
 public:
  explicit Wiring(const Graph& graph);

  // Null for inputs and constants.
  const Node* producer(const std::string& tensor) const;
  // In the graph's order, each once.
  const std::vector<const Node*>& consumers(const std::string& tensor) const;
  // Null unless one node alone reads the tensor and it is no output of the graph.
  const Node* sole_consumer(const std::string& tensor) const;
  bool is_output(const std::string& tensor) const;

 private:
  struct Links {
    const Node* producer = nullptr;
    std::vector<const Node*> consumers;
    bool is_output = false;
  };
  const Links& links(const std::string& tensor) const;

  std::map<std::string, Links> links_;
};

}  // namespace spotter::engine
