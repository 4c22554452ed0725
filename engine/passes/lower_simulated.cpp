// The nodes with which training tools simulate quantization in floats: OpenVINO's and QONNX's.
#include <cmath>

#include "engine/ops/support.h"
#include "engine/passes/binarize.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

// Parameters of a node that vary along one axis of its first input at most, as lists of one length.
struct ChannelParameters {
  std::int64_t axis = 0;
  std::vector<std::vector<float>> lists;
};

std::optional<ChannelParameters> channel_parameters(const Node& node, const Rewriter& rewriter,
                                                    size_t count) {
  const Shape& shape = rewriter.shape_of(node.inputs[0]);
  ChannelParameters result;
  Shape common(shape.size(), 1);
  for (size_t i = 1; i <= count; ++i) {
    const Tensor* parameter = rewriter.constant(node.inputs[i]);
    if (!parameter) return std::nullopt;
    require_broadcast(parameter->shape(), shape);
    common = broadcast_shape(common, parameter->shape());
    result.lists.push_back(parameter->floats());
  }
  const std::int64_t length = element_count(common);
  result.axis = std::ranges::find(common, length) - common.begin();
  if (length == 0 || (length > 1 && result.axis == std::ssize(common))) return std::nullopt;
  for (auto& list : result.lists) list.resize(length, float{list[0]});
  return result;
}

// Values (q - zero) * scale for the integers q from `low` to `high`.
struct Grid {
  std::int64_t axis;
  std::vector<float> scales;
  std::vector<float> zeros;
  int low, high;

  bool fits_integers() const {
    // Ranges are stored as floats, so a zero point that was whole comes back only nearly so.
    constexpr float kSlack = 0.01f;
    return std::ranges::all_of(scales, [](float scale) { return scale > 0 && std::isfinite(scale); }) &&
           std::ranges::all_of(zeros, [&](float zero) {
             return std::abs(zero - std::rint(zero)) < kSlack && zero > low - kSlack && zero < high + kSlack;
           });
  }
};

std::string clamp_to_grid(const Node& node, Rewriter& rewriter, const std::string& x, const Grid& grid) {
  const std::int64_t count = grid.scales.size();
  const auto bound = [&](int level) {
    std::vector<float> values(count);
    for (std::int64_t c = 0; c < count; ++c) values[c] = (level - grid.zeros[c]) * grid.scales[c];
    return rewriter.add_constant(
        node,
        Tensor::of(count == 1 ? Shape{} : along_axis(count, grid.axis, rewriter.shape_of(x).size()), values));
  };
  if (count == 1) return rewriter.add(node, "Clip", {x, bound(grid.low), bound(grid.high)});
  return rewriter.add(node, "Min", {rewriter.add(node, "Max", {x, bound(grid.low)}), bound(grid.high)});
}

bool replace_by_linear_quantization(const Node& node, Rewriter& rewriter, std::string x, Grid grid) {
  for (float& zero : grid.zeros) zero = std::rint(zero);
  if (grid.high - grid.low < 255) x = clamp_to_grid(node, rewriter, x, grid);
  const Shape shape{std::ssize(grid.scales)};
  const std::string scale = rewriter.add_constant(node, Tensor::of(shape, grid.scales));
  const std::string zero = rewriter.add_constant(
      node, Tensor::of(shape, grid.zeros).converted(grid.low < 0 ? DataType::s8 : DataType::u8));
  const Attributes axis{{"axis", grid.axis}};
  return rewriter.replace(node, "DequantizeLinear",
                          {rewriter.add(node, "QuantizeLinear", {x, scale, zero}, axis), scale, zero}, axis);
}

// The upper of two levels begins just past the middle of the input's range.
bool lower_two_levels(const Node& node, Rewriter& rewriter) {
  if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                   [&](const auto& name) { return rewriter.constant(name); }))
    return false;
  const std::string width = rewriter.add(node, "Sub", {node.inputs[2], node.inputs[1]});
  if (std::ranges::any_of(rewriter.constant(width)->floats(), [](float x) { return x < 0; })) return false;
  const std::string middle = rewriter.add(
      node, "Add", {node.inputs[1], rewriter.add(node, "Mul", {width, rewriter.add_scalar(node, 0.5f)})});
  return Binarizer{node.inputs[0], *rewriter.constant(middle), *rewriter.constant(node.inputs[3]),
                   *rewriter.constant(node.inputs[4]), true}
      .replace(node, rewriter);
}

// A range that no whole zero point describes stays as it is.
bool lower_fake_quantize(Node& node, Rewriter& rewriter) {
  node.domain = "org.openvinotoolkit";
  const std::int64_t levels = node.integer("levels", 0);
  if (levels == 2) return lower_two_levels(node, rewriter);
  const auto parameters = channel_parameters(node, rewriter, 4);
  if (levels < 2 || levels > 256 || !parameters) return false;
  const auto& range = parameters->lists;  // low and high of the input, then of the output
  const bool is_weight = rewriter.constant(node.inputs[0]) != nullptr;
  if (!is_weight && (range[0] != range[2] || range[1] != range[3])) return false;
  Grid grid{.axis = parameters->axis, .low = is_weight ? static_cast<int>(-levels / 2) : 0};
  grid.high = grid.low + levels - 1;
  for (size_t c = 0; c < range[2].size(); ++c) {
    grid.scales.push_back((range[3][c] - range[2][c]) / (levels - 1));
    grid.zeros.push_back(grid.low - range[2][c] / grid.scales[c]);
  }
  if (!grid.fits_integers()) return false;
  if (!is_weight) return replace_by_linear_quantization(node, rewriter, node.inputs[0], grid);
  // Weights take their levels by the node's own rule, which differs at ties and may map between two ranges.
  Node own_rule = node;
  own_rule.outputs = {rewriter.fresh_name(node.outputs[0])};
  rewriter.keep(own_rule);
  return replace_by_linear_quantization(node, rewriter, own_rule.outputs[0], grid);
}

bool lower_bipolar_quant(Node& node, Rewriter& rewriter) {
  const Tensor high = rewriter.required_value(node, 1);
  const std::string low = rewriter.add(node, "Neg", {node.inputs[1]});
  return Binarizer{node.inputs[0], scalar_tensor(0), *rewriter.constant(low), high, false}.replace(node,
                                                                                                   rewriter);
}

bool lower_integer_quant(Node& node, Rewriter& rewriter) {
  const auto parameters = channel_parameters(node, rewriter, 2);
  const float bits = rewriter.scalar(node.inputs[3]).value_or(0);
  const bool is_signed = node.integer("signed", 1) != 0;
  if (bits == 1 && is_signed) return lower_bipolar_quant(node, rewriter);
  constexpr const char* kRoundings[] = {"Round", "Round", "Floor", "Ceil"};
  const std::string rounding =
      kRoundings[choice(node, "rounding_mode", {"ROUND", "HALF_EVEN", "FLOOR", "CEIL"})];
  if (!(bits >= 1 && bits <= 32) || bits != std::rint(bits))
    fail("its bit width must be a whole constant from 1 to 32");
  const double levels = std::exp2(bits);
  const int narrow = node.integer("narrow", 0) != 0;
  const double low = is_signed ? narrow - levels / 2 : 0;
  const double high = is_signed ? levels / 2 - 1 : levels - 1 - narrow;
  if (parameters && bits <= 8 && rounding == "Round") {
    const Grid grid{parameters->axis, parameters->lists[0], parameters->lists[1], static_cast<int>(low),
                    static_cast<int>(high)};
    if (grid.fits_integers()) return replace_by_linear_quantization(node, rewriter, node.inputs[0], grid);
  }
  // The others, such as the wide ones of biases, are spelled out in floats.
  const std::string steps = rewriter.add(
      node, "Add", {rewriter.add(node, "Div", {node.inputs[0], node.inputs[1]}), node.inputs[2]});
  const std::string level = rewriter.add(node, "Clip",
                                         {rewriter.add(node, rounding, {steps}),
                                          rewriter.add_scalar(node, low), rewriter.add_scalar(node, high)});
  return rewriter.replace(node, "Mul", {rewriter.add(node, "Sub", {level, node.inputs[2]}), node.inputs[1]});
}

constexpr Lowering kSimulatedLowerings[] = {
    {"FakeQuantize", lower_fake_quantize, 5},
    {"org.openvinotoolkit.FakeQuantize", lower_fake_quantize, 5},
    {"finn.custom_op.general.BipolarQuant", lower_bipolar_quant, 2},
    {"onnx.brevitas.BipolarQuant", lower_bipolar_quant, 2},
    {"qonnx.custom_op.general.BipolarQuant", lower_bipolar_quant, 2},
    {"finn.custom_op.general.Quant", lower_integer_quant, 4},
    {"onnx.brevitas.Quant", lower_integer_quant, 4},
    {"qonnx.custom_op.general.IntQuant", lower_integer_quant, 4},
    {"qonnx.custom_op.general.Quant", lower_integer_quant, 4},
};

}  // namespace

std::span<const Lowering> simulated_lowerings() { return kSimulatedLowerings; }

}  // namespace spotter::engine
