#pragma once

#include <optional>
#include <unordered_map>

#include "engine/graph/graph.h"
#include "engine/passes/finite_check.h"
#include "engine/passes/housekeeping.h"

namespace spotter::engine {

using Attributes = decltype(Node::attributes);

// Rebuilds a graph from first node to last. A pass says only what stands in for a node; each node that
// it emits is brought into canonical form, checked, given its types, and folded if it is constant.
class Rewriter {
 public:
  // Emits nodes that make the outputs of `node` and returns true, or emits nothing. A rule that replaces a
  // pattern is anchored at its last node, and the others go once nothing reads them.
  using Rule = bool (*)(const Node& node, Rewriter& rewriter);

  explicit Rewriter(Graph& graph);

  // The first sweep. It goes on past nodes that cannot run, to refuse all of them in one message.
  void import();
  // False if no rule applied.
  bool sweep(std::span<const Rule> rules);

  // The wiring from before this sweep.
  const Wiring& wiring() const { return *wiring_; }
  // The node that makes `tensor`, if it is such an operator.
  const Node* made_by(const std::string& tensor, std::string_view op) const;
  // The same, and only one node reads the tensor.
  const Node* made_solely_by(const std::string& tensor, std::string_view op) const;
  const TensorType& type_of(const std::string& tensor) const { return graph_.type_of(tensor); }
  const Shape& shape_of(const std::string& tensor) const { return type_of(tensor).shape; }
  const Tensor* constant(const std::string& tensor) const { return graph_.constant(tensor); }
  // The DequantizeLinear node, if the tensor is a quantized constant.
  const Node* dequantizer(const std::string& tensor) const;
  // The elements of a constant, quantized or not.
  std::optional<Tensor> value(const std::string& tensor) const;
  // The same for an input that must be constant.
  Tensor required_value(const Node& node, size_t input) const;
  // A float constant of one element.
  std::optional<float> scalar(const std::string& tensor) const;

  void emit(Node node);
  // Emits a node that has the canonical form already.
  void keep(Node node);
  // Emits a helper that is named after `origin`, and gives the name of its result.
  std::string add(const Node& origin, const std::string& op, std::vector<std::string> inputs,
                  Attributes attributes = {});
  // Emits a node with the name and the first output of `origin`. Like forward(), it returns true, for a
  // rule to pass on.
  bool replace(const Node& origin, const std::string& op, std::vector<std::string> inputs,
               Attributes attributes = {});
  // Makes the first output of `origin` another name for `tensor`.
  bool forward(const Node& origin, const std::string& tensor);

  std::string add_constant(const Node& origin, Tensor value);
  std::string add_integers(const Node& origin, const std::vector<std::int64_t>& values);
  std::string add_scalar(const Node& origin, float value);
  std::string add_reshape(const Node& origin, const std::string& tensor, const Shape& shape);
  void define_constant(const std::string& name, Tensor value);
  std::string fresh_name(const std::string& base) { return names_.fresh(base); }

  // The first result that was registered under `key` in this sweep, which may be `tensor` itself.
  const std::string& first_with(const std::string& key, const std::string& tensor);

 private:
  std::vector<Node> begin_sweep();
  void resolve_aliases(Node& node) const;
  bool is_foldable(const Node& node, const std::vector<TensorType>& types) const;
  void fold(const Node& node, const std::vector<TensorType>& types);
  void charge(std::uint64_t bytes);

  Graph& graph_;
  UniqueNames names_;
  FiniteCheck finite_;
  std::optional<Wiring> wiring_;
  std::unordered_map<std::string, std::string> aliases_;
  std::unordered_map<std::string, std::string> firsts_;
  std::unordered_map<std::string, Node> dequantizers_;
  std::uint64_t folded_bytes_ = 0;
};

}  // namespace spotter::engine
