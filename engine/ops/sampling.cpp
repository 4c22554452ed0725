// GridSample, with which deformable attention reads feature maps at computed places.
#include <cmath>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

struct SamplingRules {
  enum Padding { zeros, border, reflection };

  explicit SamplingRules(const Node& node)
      : nearest(choice(node, "mode", {"linear", "nearest"}) == 1),
        align_corners(node.integer("align_corners", 0) != 0),
        padding(Padding(choice(node, "padding_mode", {"zeros", "border", "reflection"}))) {}

  bool nearest;
  bool align_corners;
  Padding padding;
};

struct SampleTap {
  std::int64_t index;
  float weight;
};

// The two pixels around a coordinate from -1 to 1. One that lies outside has no weight.
std::array<SampleTap, 2> taps_around(const SamplingRules& rules, float coordinate, std::int64_t size) {
  const float first = rules.align_corners ? 0 : -0.5f;
  const float span = rules.align_corners ? size - 1 : size;
  float offset = (coordinate + 1) / 2 * span;
  if (rules.padding == SamplingRules::reflection) offset = std::abs(std::remainder(offset, 2 * span));
  const float margin = rules.padding == SamplingRules::zeros ? 1 : 0;
  // In this order, NaN goes to the lower bound.
  float position = std::min(std::max(-margin, first + offset), size - 1 + margin);
  if (rules.nearest) position = std::rint(position);
  const std::int64_t left = std::floor(position);
  std::array<SampleTap, 2> taps{{{left, 1 - (position - left)}, {left + 1, position - left}}};
  for (SampleTap& tap : taps) {
    if (tap.index < 0 || tap.index >= size) tap = {0, 0};
  }
  return taps;
}

Types infer_grid_sample(const Node& node, Inputs inputs) {
  require_floats(inputs);
  [[maybe_unused]] const SamplingRules checked(node);
  const Shape& x = inputs[0]->shape();
  const Shape& grid = inputs[1]->shape();
  if (x.size() != 4 || grid.size() != 4 || grid[0] != x[0] || grid[3] != 2 || inputs[0]->count() == 0) {
    fail("the input {} and the grid {} must be [N, C, H, W] and [N, rows, columns, 2]", to_string(x),
         to_string(grid));
  }
  return {{DataType::f32, {x[0], x[1], grid[1], grid[2]}}};
}

void evaluate_grid_sample(const Node& node, Inputs inputs, Outputs outputs) {
  const SamplingRules rules(node);
  const auto [batch, channels, points] = AroundAxis(outputs[0].shape(), 1);
  const std::int64_t height = inputs[0]->shape()[2];
  const std::int64_t width = inputs[0]->shape()[3];
  const float* x = inputs[0]->as<float>().data();
  const float* grid = inputs[1]->as<float>().data();
  float* y = outputs[0].as<float>().data();
  std::vector<std::array<SampleTap, 4>> corners(points);
  for (std::int64_t image = 0; image < batch; ++image) {
    for (auto& taps : corners) {
      const auto columns = taps_around(rules, *grid++, width);
      const auto rows = taps_around(rules, *grid++, height);
      for (size_t k = 0; k < taps.size(); ++k) {
        taps[k] = {rows[k / 2].index * width + columns[k % 2].index,
                   rows[k / 2].weight * columns[k % 2].weight};
      }
    }
    for (std::int64_t c = 0; c < channels; ++c, x += height * width) {
      for (const auto& taps : corners) {
        float sum = 0;
        for (const SampleTap& tap : taps) sum += tap.weight * x[tap.index];
        *y++ = sum;
      }
    }
  }
}

constexpr Operator kSamplingOperators[] = {{"GridSample", infer_grid_sample, evaluate_grid_sample, 2}};

}  // namespace

std::span<const Operator> sampling_operators() { return kSamplingOperators; }

}  // namespace spotter::engine
