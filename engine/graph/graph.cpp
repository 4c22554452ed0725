#include "engine/graph/graph.h"

#include "common/error.h"

namespace spotter::engine {
namespace {

template <typename T>
T attribute_or(const Node& node, std::string_view name, const T& absent, std::string_view kind) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return absent;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  fail("attribute '{}' must be {}", name, kind);
}

}  // namespace

std::int64_t Node::integer(std::string_view attribute, std::int64_t absent) const {
  return attribute_or(*this, attribute, absent, "an integer");
}

float Node::real(std::string_view attribute, float absent) const {
  return attribute_or(*this, attribute, absent, "a float");
}

std::string Node::text(std::string_view attribute, const std::string& absent) const {
  return attribute_or(*this, attribute, absent, "a string");
}

std::vector<std::int64_t> Node::integers(std::string_view attribute,
                                         const std::vector<std::int64_t>& absent) const {
  return attribute_or(*this, attribute, absent, "a list of integers");
}

std::vector<float> Node::reals(std::string_view attribute, const std::vector<float>& absent) const {
  return attribute_or(*this, attribute, absent, "a list of floats");
}

const Tensor* Graph::constant(const std::string& name) const {
  const auto found = constants.find(name);
  return found == constants.end() ? nullptr : &found->second;
}

const TensorType& Graph::type_of(const std::string& name) const {
  if (const Tensor* value = constant(name)) return value->type();
  const auto found = types.find(name);
  if (found == types.end()) fail("nothing in the graph defines the tensor '{}'", name);
  return found->second;
}

Wiring::Wiring(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const auto& input : node.inputs) {
      auto& readers = links_[input].consumers;
      if (readers.empty() || readers.back() != &node) readers.push_back(&node);
    }
    for (const auto& output : node.outputs) links_[output].producer = &node;
  }
  for (const auto& output : graph.outputs) links_[output].is_output = true;
  links_.erase("");
}

const Wiring::Links& Wiring::links(const std::string& tensor) const {
  static const Links none;
  const auto found = links_.find(tensor);
  return found == links_.end() ? none : found->second;
}

const Node* Wiring::producer(const std::string& tensor) const { return links(tensor).producer; }

const std::vector<const Node*>& Wiring::consumers(const std::string& tensor) const {
  return links(tensor).consumers;
}

const Node* Wiring::sole_consumer(const std::string& tensor) const {
  const Links& found = links(tensor);
  return found.consumers.size() == 1 && !found.is_output ? found.consumers[0] : nullptr;
}

bool Wiring::is_output(const std::string& tensor) const { return links(tensor).is_output; }

}  // namespace spotter::engine
