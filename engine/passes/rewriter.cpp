#include "engine/passes/rewriter.h"

#include "engine/graph/limits.h"
#include "engine/ops/support.h"
#include "engine/passes/lowering.h"
#include "engine/passes/refusals.h"

namespace spotter::engine {
namespace {

std::vector<const Tensor*> operand_pointers(const Node& node, const std::vector<Tensor>& operands) {
  std::vector<const Tensor*> pointers(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) pointers[i] = node.has_input(i) ? &operands[i] : nullptr;
  return pointers;
}

// Operators whose work grows faster than their tensors. Large ones are not worth a slow load.
bool is_costly(const Node& node) {
  return node.op.starts_with("Conv") || node.op.starts_with("MatMul") || node.op.ends_with("Pool") ||
         node.op == "Gemm" || node.op == "LRN";
}

}  // namespace

Rewriter::Rewriter(Graph& graph) : graph_(graph) {
  for (const auto& name : graph.inputs) names_.fresh(name);
  for (const auto& [name, value] : graph.constants) names_.fresh(name);
  for (const Node& node : graph.nodes) {
    for (const auto& name : node.outputs) names_.fresh(name);
  }
}

std::vector<Node> Rewriter::begin_sweep() {
  aliases_.clear();
  firsts_.clear();
  dequantizers_.clear();
  folded_bytes_ = 0;
  // Moving the vector leaves the nodes where the wiring points.
  wiring_.emplace(graph_);
  return std::exchange(graph_.nodes, {});
}

void Rewriter::import() {
  Refusals refusals;
  const auto is_known = [&](const std::string& name) {
    return name.empty() || constant(name) || graph_.types.contains(name);
  };
  for (const Node& original : begin_sweep()) {
    Node node = original;
    if (!settle_branches(node, *this)) continue;
    if (!find_lowering(node) && !find_operator(node)) {
      refusals.add_unsupported(node);
    } else if (std::ranges::all_of(node.inputs, is_known)) {
      try {
        emit(node);
        for (const auto& name : node.outputs) {
          const bool read = wiring_->is_output(name) || !wiring_->consumers(name).empty();
          if (read && !is_known(name))
            fail("its output '{}' is not supported; export the model for inference", name);
        }
      } catch (const Error& error) {
        refusals.add(node, error.what());
      }
    }
  }
  refusals.fail_if_any();
  for (const auto& name : graph_.outputs) {
    if (!is_known(name)) fail("the output '{}' cannot be computed; export the model again", name);
  }
  remove_unused(graph_);
}

bool Rewriter::sweep(std::span<const Rule> rules) {
  bool changed = false;
  for (const Node& node : begin_sweep()) {
    in_context(describe(node), [&] {
      if (std::ranges::any_of(rules, [&](Rule rule) { return rule(node, *this); })) {
        changed = true;
      } else {
        keep(node);
      }
    });
  }
  if (changed) remove_unused(graph_);
  return changed;
}

const Node* Rewriter::made_by(const std::string& tensor, std::string_view op) const {
  const Node* producer = wiring_->producer(tensor);
  return producer && producer->op == op ? producer : nullptr;
}

const Node* Rewriter::made_solely_by(const std::string& tensor, std::string_view op) const {
  return wiring_->sole_consumer(tensor) ? made_by(tensor, op) : nullptr;
}

const Node* Rewriter::dequantizer(const std::string& tensor) const {
  const auto alias = aliases_.find(tensor);
  const auto found = dequantizers_.find(alias == aliases_.end() ? tensor : alias->second);
  return found == dequantizers_.end() ? nullptr : &found->second;
}

std::optional<Tensor> Rewriter::value(const std::string& tensor) const {
  if (const Tensor* plain = constant(tensor)) return *plain;
  const Node* node = dequantizer(tensor);
  if (!node) return std::nullopt;
  std::vector<const Tensor*> operands(node->inputs.size());
  std::ranges::transform(node->inputs, operands.begin(), [&](const auto& name) { return constant(name); });
  return evaluate(*node, operands)[0];
}

Tensor Rewriter::required_value(const Node& node, size_t input) const {
  const std::optional<Tensor> known = value(node.inputs[input]);
  if (!known) fail("its input '{}' must be a constant", node.inputs[input]);
  return *known;
}

std::optional<float> Rewriter::scalar(const std::string& tensor) const {
  const Tensor* known = constant(tensor);
  if (!known || known->element() != DataType::f32 || known->count() != 1) return std::nullopt;
  return known->as<float>()[0];
}

void Rewriter::resolve_aliases(Node& node) const {
  for (auto& name : node.inputs) {
    if (const auto alias = aliases_.find(name); alias != aliases_.end()) name = alias->second;
  }
}

void Rewriter::emit(Node node) {
  resolve_aliases(node);
  if (const Lowering* lowering = find_lowering(node)) {
    for (size_t i = 0; i < lowering->required_inputs; ++i) {
      if (!node.has_input(i)) fail("input {} is missing", i + 1);
    }
    if (lowering->apply(node, *this)) return;
  }
  node.opset = node.domain.empty() ? kOpset : 1;
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  keep(std::move(node));
}

void Rewriter::keep(Node node) {
  resolve_aliases(node);
  std::vector<Tensor> operands(node.inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!node.has_input(i)) continue;
    const Tensor* known = constant(node.inputs[i]);
    operands[i] = known ? *known : Tensor::placeholder(type_of(node.inputs[i]));
  }
  const Types types = infer_types(node, operand_pointers(node, operands));
  const bool foldable = is_foldable(node, types);
  if (foldable && node.op != "DequantizeLinear") return fold(node, types);
  finite_.check_inputs(node, graph_, *wiring_);
  if (foldable && std::ranges::all_of(node.inputs, [&](const auto& name) { return constant(name); })) {
    dequantizers_[node.outputs[0]] = node;
  }
  for (size_t i = 0; i < types.size(); ++i) graph_.types[node.outputs[i]] = types[i];
  graph_.nodes.push_back(std::move(node));
}

bool Rewriter::is_foldable(const Node& node, const Types& types) const {
  constexpr std::int64_t kMaxCostlyElements = 1 << 15;
  std::int64_t largest = element_count(types[0].shape);
  for (const auto& name : node.inputs) {
    if (name.empty()) continue;
    if (!constant(name) && !dequantizer(name)) return false;
    largest = std::max(largest, element_count(shape_of(name)));
  }
  // Each output of a graph is made by a node.
  return std::ranges::none_of(node.outputs, [&](const auto& name) { return wiring_->is_output(name); }) &&
         (!is_costly(node) || largest <= kMaxCostlyElements);
}

void Rewriter::fold(const Node& node, const Types& types) {
  std::vector<Tensor> operands(node.inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (node.has_input(i)) operands[i] = required_value(node, i);
  }
  for (const TensorType& type : types) charge(type.bytes());
  const std::vector<Tensor> results = evaluate(node, operand_pointers(node, operands));
  finite_.check_folded(node, graph_, results);
  for (size_t i = 0; i < results.size(); ++i) define_constant(node.outputs[i], results[i]);
}

void Rewriter::charge(std::uint64_t bytes) {
  if (folded_bytes_ + bytes > kMaxFoldedBytes) {
    fail("the constants that the model computes would take {} MiB, over the limit of {} MiB",
         (folded_bytes_ + bytes) / kMiB, kMaxFoldedBytes / kMiB);
  }
  folded_bytes_ += bytes;
}

std::string Rewriter::add(const Node& origin, const std::string& op, std::vector<std::string> inputs,
                          Attributes attributes) {
  std::string name = names_.fresh(origin.name + "/" + op);
  emit({op, std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

bool Rewriter::replace(const Node& origin, const std::string& op, std::vector<std::string> inputs,
                       Attributes attributes) {
  emit({op, std::move(inputs), {origin.outputs[0]}, std::move(attributes), origin.name});
  return true;
}

bool Rewriter::forward(const Node& origin, const std::string& tensor) {
  Node identity{.op = "Identity", .inputs = {tensor}, .outputs = {origin.outputs[0]}, .name = origin.name};
  resolve_aliases(identity);
  const std::string& name = origin.outputs[0];
  if (wiring_->is_output(name)) {
    keep(std::move(identity));
    return true;
  }
  aliases_[name] = identity.inputs[0];
  // Rules still meet the old name in this sweep's wiring.
  if (const Tensor* known = constant(tensor)) {
    define_constant(name, *known);
  } else {
    graph_.types[name] = type_of(tensor);
  }
  return true;
}

void Rewriter::define_constant(const std::string& name, Tensor value) {
  graph_.constants[name] = is_float(value.element()) ? value.converted(DataType::f32) : std::move(value);
}

std::string Rewriter::add_constant(const Node& origin, Tensor value) {
  std::string name = names_.fresh(origin.name + "/constant");
  define_constant(name, std::move(value));
  return name;
}

std::string Rewriter::add_integers(const Node& origin, const Integers& values) {
  return add_constant(origin, Tensor::of({std::ssize(values)}, values));
}

std::string Rewriter::add_scalar(const Node& origin, float value) {
  return add_constant(origin, Tensor::of<float>({}, {value}));
}

std::string Rewriter::add_reshape(const Node& origin, const std::string& tensor, const Shape& shape) {
  return add(origin, "Reshape", {tensor, add_integers(origin, shape)});
}

const std::string& Rewriter::first_with(const std::string& key, const std::string& tensor) {
  return firsts_.emplace(key, tensor).first->second;
}

}  // namespace spotter::engine
