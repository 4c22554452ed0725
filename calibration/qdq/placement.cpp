#include "calibration/qdq/placement.h"

#include <algorithm>

namespace spotter::calibration {
namespace {

constexpr int kFarAway = 100;  // in layers

using OpSet = std::set<std::string_view>;

const OpSet kAffine = {"Add", "Cast", "Div", "Mul", "Sub"};
const OpSet kActivations = {"BatchNormalization",
                            "Clip",
                            "Elu",
                            "Erf",
                            "Exp",
                            "Gelu",
                            "HardSigmoid",
                            "HardSwish",
                            "LeakyRelu",
                            "Log",
                            "Max",
                            "Min",
                            "Mish",
                            "Neg",
                            "Pow",
                            "PRelu",
                            "Relu",
                            "Selu",
                            "Sigmoid",
                            "Softplus",
                            "Tanh"};
// Operators between layers that are worth feeding with 8-bit feature maps.
const OpSet kCombining = {"Add", "Mul", "Sub", "Sum"};
const OpSet kResampling = {"AveragePool", "GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "Resize"};

std::vector<std::string> variable_inputs(const engine::Graph& graph, const engine::Node& node) {
  std::vector<std::string> inputs;
  std::ranges::copy_if(node.inputs, std::back_inserter(inputs),
                       [&](const std::string& input) { return !input.empty() && !graph.constant(input); });
  return inputs;
}

bool is_feature_map(const engine::Graph& graph, const std::string& tensor) {
  const engine::TensorType& type = graph.type_of(tensor);
  return type.element == engine::DataType::f32 && type.shape.size() == 4 && type.shape[2] * type.shape[3] > 1;
}

// One factor for each channel of a feature map, as in squeeze and excitation.
bool is_gate(const engine::Graph& graph, const engine::Node& node, const std::string& operand) {
  const std::string& result = node.outputs[0];
  return node.op == "Mul" && is_feature_map(graph, result) &&
         graph.type_of(operand).shape == engine::Shape{1, channel_count(graph, {result}), 1, 1};
}

}  // namespace

Placement::Placement(const engine::Graph& graph, std::vector<Layer> layers)
    : graph_(graph), wiring_(graph), layers_(std::move(layers)) {
  find_pointwise_sources();
  find_feeding_nodes();
  find_depths();
  for (const Layer& layer : layers_) store(layer.input);
}

void Placement::find_pointwise_sources() {
  for (const engine::Node& node : graph_.nodes) {
    if (!kAffine.contains(node.op) && !kActivations.contains(node.op)) continue;
    std::set<std::string> sources;
    for (const auto& input : variable_inputs(graph_, node)) sources.insert(pointwise_source(input));
    if (sources.size() == 1 && graph_.type_of(*sources.begin()) == graph_.type_of(node.outputs[0])) {
      pointwise_sources_[node.outputs[0]] = *sources.begin();
    }
  }
}

const std::string& Placement::pointwise_source(const std::string& tensor) const {
  const auto found = pointwise_sources_.find(tensor);
  return found == pointwise_sources_.end() ? tensor : found->second;
}

void Placement::find_feeding_nodes() {
  for (const Layer& layer : layers_) feeding_.insert(layer.node);
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    const engine::Node& node = graph_.nodes[i];
    if (!feeding_.contains(&node)) continue;
    for (const auto& input : node.inputs) feeding_.insert(wiring_.producer(input));
  }
}

void Placement::find_depths() {
  std::set<const engine::Node*> layer_nodes;
  for (const Layer& layer : layers_) layer_nodes.insert(layer.node);
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    const engine::Node& node = graph_.nodes[i];
    std::vector<int> of_results;
    for (const auto& output : node.outputs) {
      if (depths_.contains(output)) of_results.push_back(depths_.at(output));
    }
    const int beyond = of_results.empty() ? 0 : std::ranges::min(of_results);
    const int depth = node.op == "GlobalAveragePool" ? kFarAway : beyond + layer_nodes.contains(&node);
    for (const auto& input : node.inputs) {
      int& known = depths_.try_emplace(input, depth).first->second;
      known = std::min(known, depth);
    }
  }
}

int Placement::depth(const Channels& channels) const {
  const bool has_places =
      engine::element_count(graph_.type_of(channels.tensor).shape) > channel_count(graph_, channels);
  return has_places ? depths_.at(channels.tensor) : kFarAway;
}

void Placement::store(const Channels& channels) {
  if (stored_.contains(channels) || views_.contains(channels)) return;
  if (auto view = view_behind(graph_, wiring_, channels)) {
    for (const Channels& input : views_.emplace(channels, std::move(*view)).first->second.inputs)
      store(input);
    return;
  }
  stored_.insert(channels);
  if (channels.axis == 1 && !holds_pixels(channels)) store_operands(pointwise_source(channels.tensor));
}

// Where no layer makes a stored tensor, the feature maps that it is made from are stored too.
void Placement::store_operands(const std::string& result) {
  const engine::Node* node = wiring_.producer(result);
  if (!node) return;
  if (kCombining.contains(node->op)) {
    const std::string in_place = node->op == "Add" ? operand_made_in_place(*node) : "";
    for (const auto& operand : variable_inputs(graph_, *node)) {
      const bool is_whole = graph_.type_of(operand) == graph_.type_of(result);
      const bool is_map = is_whole && is_feature_map(graph_, operand);
      if (operand != in_place && (is_map || is_gate(graph_, *node, operand))) store({operand});
    }
  } else if (kResampling.contains(node->op) && is_feature_map(graph_, node->inputs[0])) {
    store({node->inputs[0]});
  } else if (is_feature_map(graph_, result) && view_behind(graph_, wiring_, {result})) {
    store({result});
  }
}

// A layer adds a residual to its own sums, so that operand is never stored. Of two, it is the later.
std::string Placement::operand_made_in_place(const engine::Node& addition) const {
  std::string latest;
  for (const auto& operand : variable_inputs(graph_, addition)) {
    const engine::Node* maker = wiring_.producer(pointwise_source(operand));
    if (maker && maker->op == "Transpose") maker = wiring_.producer(pointwise_source(maker->inputs[0]));
    if (!maker || !is_product(*maker) || !wiring_.sole_consumer(operand)) continue;
    if (latest.empty() || wiring_.producer(latest) < wiring_.producer(operand)) latest = operand;
  }
  return latest;
}

std::vector<Origin> Placement::origins(const Channels& channels) const {
  std::vector<Origin> result;
  const auto view = views_.find(channels);
  if (view == views_.end()) {
    const Channels* stored = &*stored_.find(channels);
    for (int channel = 0; channel < channel_count(graph_, channels); ++channel)
      result.push_back({stored, channel});
    return result;
  }
  std::vector<Origin> joined;
  for (const Channels& input : view->second.inputs)
    std::ranges::copy(origins(input), std::back_inserter(joined));
  for (const int place : view->second.order) result.push_back(joined[place]);
  return result;
}

bool Placement::holds_pixels(const Channels& channels) const {
  const engine::Node* node = wiring_.producer(channels.tensor);
  if (!node) return true;
  if (const auto view = view_behind(graph_, wiring_, channels)) {
    return std::ranges::all_of(view->inputs, [&](const Channels& input) { return holds_pixels(input); });
  }
  const auto inputs = variable_inputs(graph_, *node);
  return kAffine.contains(node->op) && inputs.size() == 1 &&
         graph_.type_of(inputs[0]).shape == graph_.type_of(channels.tensor).shape &&
         holds_pixels({inputs[0], channels.axis});
}

}  // namespace spotter::calibration
