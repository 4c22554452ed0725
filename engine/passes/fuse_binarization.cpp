// Moves Binarize towards the layer that makes its input, so that all between two binary layers is bits.
#include <bit>
#include <cmath>

#include "engine/ops/support.h"
#include "engine/passes/binarize.h"
#include "engine/passes/rules.h"

namespace spotter::engine {
namespace {

// A node that maps each element of one input by itself, with constants for its other inputs.
struct ElementMap {
  static std::optional<ElementMap> of(const Node* node, const Rewriter& rewriter) {
    constexpr std::string_view kOperators[] = {"Add",   "Binarize", "Clip", "Div", "LeakyRelu", "Mul",
                                               "PRelu", "Relu",     "Sign", "Sub", "Tanh"};
    if (!node || std::ranges::count(kOperators, node->op) == 0) return std::nullopt;
    ElementMap map{node, node->inputs.size() == 2 && rewriter.constant(node->inputs[0])};
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const Tensor* given = map.operands.emplace_back(rewriter.constant(node->inputs[i]));
      if (i == map.side || !node->has_input(i)) continue;
      if (!given) return std::nullopt;
      map.parameters = broadcast_shape(map.parameters, given->shape());
    }
    if (rewriter.type_of(map.input()) != rewriter.type_of(node->outputs[0])) return std::nullopt;
    return map;
  }

  const std::string& input() const { return node->inputs[side]; }

  Tensor operator()(const Tensor& values) const {
    Tensor spread(DataType::f32, broadcast_shape(values.shape(), parameters));
    broadcast_into(values, spread);
    std::vector<const Tensor*> inputs = operands;
    inputs[side] = &spread;
    return evaluate(*node, inputs)[0];
  }

  bool never_falls() const {
    if (node->op == "Add" || node->op == "Clip" || node->op == "Relu" || node->op == "Tanh") return true;
    if (node->op == "LeakyRelu") return node->real("alpha", 0) >= 0;
    if (node->op == "Sub") return side == 0;
    if (node->op != "Mul" && (side == 1 || (node->op != "Div" && node->op != "PRelu"))) return false;
    const bool divides = node->op == "Div";
    return std::ranges::all_of(operands[1 - side]->as<float>(),
                               [&](float x) { return divides ? x > 0 : x >= 0; });
  }

  const Node* node;
  size_t side;
  std::vector<const Tensor*> operands;
  Shape parameters;
};

// The finite floats in order, with 0 in the middle.
constexpr std::int64_t kLastFloat = 0x7f7fffff;
float nth_float(std::int64_t n) {
  const float size = std::bit_cast<float>(static_cast<std::uint32_t>(std::min(std::abs(n), kLastFloat)));
  return n < 0 ? -size : size;
}

// The threshold that sorts the map's inputs as the binarizer sorts its results. A search of all floats by
// halves, with the map's own arithmetic, settles ties as the file does, where solving for it would not.
Tensor threshold_before(const ElementMap& map, const Binarizer& binarizer, const Shape& shape) {
  Tensor thresholds(DataType::f32, shape);
  broadcast_into(binarizer.threshold, thresholds);
  const std::span<const float> limit = thresholds.as<float>();
  Tensor probes(DataType::f32, shape);
  const std::span<float> probe = probes.as<float>();
  Integers last_low(probe.size(), -kLastFloat - 1);
  for (std::int64_t step = std::int64_t{1} << 31; step > 0; step /= 2) {
    for (size_t i = 0; i < probe.size(); ++i) probe[i] = nth_float(last_low[i] + step);
    const std::vector<float> mapped = map(probes).floats();
    for (size_t i = 0; i < probe.size(); ++i) {
      if (binarizer.strict ? mapped[i] <= limit[i] : mapped[i] < limit[i]) last_low[i] += step;
    }
  }
  for (size_t i = 0; i < probe.size(); ++i) {
    probe[i] = nth_float(last_low[i] + !binarizer.strict);
    if (std::fpclassify(probe[i]) == FP_SUBNORMAL) probe[i] = 0;
  }
  return probes;
}

// Other readers would still need the floats, and the work would be done twice.
bool feeds_only_binarizers(const std::string& tensor, const Rewriter& rewriter) {
  constexpr size_t kMaxReaders = 4;
  const auto& readers = rewriter.wiring().consumers(tensor);
  return !rewriter.wiring().is_output(tensor) && readers.size() <= kMaxReaders &&
         std::ranges::all_of(readers, [](const Node* reader) { return reader->op == "Binarize"; });
}

bool is_by_channel(const Tensor& parameter, const Shape& shape) {
  return parameter.rank() == 0 ||
         (parameter.rank() + 1 == shape.size() && parameter.shape()[0] == parameter.count());
}

}  // namespace

bool fold_into_levels(const Node& node, Rewriter& rewriter) {
  const auto map = ElementMap::of(&node, rewriter);
  if (!map || element_count(map->parameters) != 1 || !rewriter.wiring().sole_consumer(map->input()))
    return false;
  auto binarizer = Binarizer::of(rewriter.wiring().producer(map->input()), rewriter);
  if (!binarizer) return false;
  binarizer->low = (*map)(binarizer->low);
  binarizer->high = (*map)(binarizer->high);
  return binarizer->replace(node, rewriter);
}

bool fold_into_threshold(const Node& node, Rewriter& rewriter) {
  constexpr std::int64_t kMaxThresholds = 1 << 16;
  auto binarizer = Binarizer::of(&node, rewriter);
  if (!binarizer || !feeds_only_binarizers(binarizer->input, rewriter)) return false;
  const auto map = ElementMap::of(rewriter.wiring().producer(binarizer->input), rewriter);
  if (!map || !map->never_falls()) return false;
  const Shape shape = broadcast_shape(map->parameters, binarizer->threshold.shape());
  if (element_count(shape) > kMaxThresholds || shape.size() > rewriter.shape_of(map->input()).size())
    return false;
  binarizer->threshold = threshold_before(*map, *binarizer, shape);
  binarizer->input = map->input();
  return binarizer->replace(node, rewriter);
}

bool binarize_before_joining(const Node& node, Rewriter& rewriter) {
  const auto binarizer = Binarizer::of(&node, rewriter);
  if (!binarizer || !feeds_only_binarizers(binarizer->input, rewriter)) return false;
  const Node* join = rewriter.wiring().producer(binarizer->input);
  const Shape shape = rewriter.shape_of(binarizer->input);
  if (!join || shape.size() < 2 || binarizer->low.rank() > 0 || binarizer->high.rank() > 0 ||
      !is_by_channel(binarizer->threshold, shape)) {
    return false;
  }
  const bool pools = join->op == "MaxPool" && binarizer->low.floats() <= binarizer->high.floats();
  if (!pools && (join->op != "Concat" || resolve_axis(join->integer("axis", 1), shape.size()) != 1))
    return false;
  Node moved = *join;
  const std::vector<float> thresholds = binarizer->threshold.floats();
  auto next = thresholds.begin();
  for (auto& input : moved.inputs) {
    Binarizer part = *binarizer;
    part.input = input;
    if (thresholds.size() > 1) {
      Shape part_shape = part.threshold.shape();
      part_shape[0] = rewriter.shape_of(input)[1];
      part.threshold = Tensor::of<float>(part_shape, {next, next + part_shape[0]});
      next += part_shape[0];
    }
    input = part.add(node, rewriter);
  }
  moved.outputs = node.outputs;
  rewriter.emit(std::move(moved));
  return true;
}

}  // namespace spotter::engine
