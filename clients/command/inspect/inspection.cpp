#include "clients/command/inspect/inspection.h"

#include <algorithm>
#include <set>

#include "engine/passes/housekeeping.h"

namespace spotter::clients {
namespace {

std::string precision_name(engine::DataType type) {
  const bool is_float =
      type == engine::DataType::f16 || type == engine::DataType::f32 || type == engine::DataType::f64;
  if (type == engine::DataType::bf16) return "bf16";
  return fmt::format("{}{}", is_float ? "fp" : "int", 8 * size_of(type));
}

bool is_larger(const engine::Tensor* a, const engine::Tensor* b) {
  return a != nullptr && (b == nullptr || a->count() > b->count());
}

// For each node of a file that applies weights to activations: the largest constant behind its inputs,
// however the file casts, reshapes or dequantizes that on the way.
std::map<std::string, const engine::Tensor*> weights_by_node(const engine::Graph& graph) {
  static const std::set<std::string_view> kLayers = {"Conv",
                                                     "ConvTranspose",
                                                     "ConvInteger",
                                                     "QLinearConv",
                                                     "Gemm",
                                                     "QGemm",
                                                     "MatMul",
                                                     "MatMulInteger",
                                                     "QLinearMatMul",
                                                     "BatchNormalization",
                                                     "LayerNormalization",
                                                     "InstanceNormalization",
                                                     "GroupNormalization",
                                                     "PRelu"};
  std::map<std::string, const engine::Tensor*> origins;  // of the tensors that depend on no input
  for (const auto& [name, tensor] : graph.constants) origins[name] = &tensor;
  std::map<std::string, const engine::Tensor*> weights;
  for (const engine::Node& node : graph.nodes) {
    const auto value = node.attributes.find("value");
    const engine::Tensor* largest =
        value == node.attributes.end() ? nullptr : std::get_if<engine::Tensor>(&value->second);
    bool is_constant = true;
    for (const std::string& input : node.inputs) {
      const auto origin = origins.find(input);
      if (origin == origins.end() && !input.empty()) is_constant = false;
      if (origin != origins.end() && is_larger(origin->second, largest)) largest = origin->second;
    }
    if (is_constant) {
      for (const std::string& output : node.outputs) origins[output] = largest;
    } else if (largest != nullptr && kLayers.contains(node.op)) {
      weights[node.name] = largest;
    }
  }
  return weights;
}

// Weights and biases, without shapes, scales and zero points.
std::int64_t count_parameters(const engine::Graph& prepared) {
  std::map<std::string, std::int64_t> counts;
  for (const engine::Node& node : prepared.nodes) {
    const size_t values = node.op.ends_with("uantizeLinear") || node.op == "Resize" ? 1 : node.inputs.size();
    for (const std::string& input : std::span(node.inputs).first(values)) {
      const engine::Tensor* tensor = prepared.constant(input);
      if (tensor != nullptr && tensor->rank() > 0 && tensor->element() != engine::DataType::s64)
        counts[input] = tensor->count();
    }
  }
  std::int64_t total = 0;
  for (const auto& entry : counts) total += entry.second;
  return total;
}

}  // namespace

Inspection::Inspection(const ModelFile& file) : path(file.path), card(file.card) {
  const CompiledModel compiled = compile(file);
  const engine::Graph& prepared = compiled.graph;
  if (!card) draft = draft_card(file, prepared);
  for (size_t i = 0; i < prepared.inputs.size(); ++i) {
    const std::string& name = file.graph.inputs[i];
    inputs.push_back({name, {file.graph.type_of(name).element, prepared.type_of(prepared.inputs[i]).shape}});
  }
  for (const std::string& name : prepared.outputs) outputs.push_back({name, prepared.type_of(name)});
  classes = compiled.classes.size();
  parameters = count_parameters(prepared);
  multiplications = total_multiplications(*compiled.model);
  activation_bytes = compiled.model->activation_bytes();
  executed_precision = compiled.model->precision();
  steps = compiled.model->steps();
  for (const auto& entry : file.graph.constants) stored_weight_bytes += entry.second.type().bytes();

  engine::Graph named = file.graph;  // as the steps know its nodes
  engine::name_nodes(named);
  const auto weights = weights_by_node(named);
  std::map<std::string, std::int64_t> counts;
  for (const auto& entry : weights) counts[precision_name(entry.second->element())] += entry.second->count();
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  stored_precision = most == counts.end() ? "none" : most->first;
  for (const engine::StepInfo& step : steps) {
    executed_weight_bytes += step.weight_bytes;
    const engine::Tensor* largest = nullptr;
    for (const std::string& node : step.nodes) {
      const auto found = weights.find(node);
      if (found != weights.end() && is_larger(found->second, largest)) largest = found->second;
    }
    stored_step_precisions.push_back(largest == nullptr ? "" : precision_name(largest->element()));
  }
}

}  // namespace spotter::clients
