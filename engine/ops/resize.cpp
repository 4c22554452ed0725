#include "engine/ops/resize.h"

#include <cmath>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

constexpr double kMaxResizedLength = 1 << 24;

// The attributes. Each enumeration is in the order of the names that it is chosen from.
struct ResizeRules {
  enum Filter { nearest, linear, cubic };
  enum Mapping {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel
  };
  enum Rounding { prefer_floor, prefer_ceil, floor, ceil };

  explicit ResizeRules(const Node& node)
      : filter(Filter(choice(node, "mode", {"nearest", "linear", "cubic"}))),
        mapping(Mapping(choice(node, "coordinate_transformation_mode",
                               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                "asymmetric", "tf_half_pixel_for_nn"}))),
        rounding(Rounding(
            choice(node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
        cubic_a(node.real("cubic_coeff_a", -0.75f)),
        exclude_outside(node.integer("exclude_outside", 0) != 0),
        antialias(node.integer("antialias", 0) != 0) {}

  Filter filter;
  Mapping mapping;
  Rounding rounding;
  float cubic_a;
  bool exclude_outside;
  bool antialias;
};

struct ResizedAxis {
  std::int64_t from, to;
  float scale = 1;
};

bool is_given(const Tensor* tensor) { return tensor && tensor->count() > 0; }

std::vector<ResizedAxis> resized_axes(const Node& node, Inputs inputs) {
  const Shape& shape = inputs[0]->shape();
  std::vector<ResizedAxis> result;
  for (const std::int64_t size : shape) result.push_back({size, size});
  const Integers axes = resolve_axes(node.integers("axes", first_integers(shape.size())), shape.size());
  const bool by_size = is_given(optional_input(inputs, 3));
  const Tensor& given = by_size ? constant_input(inputs, 3, "sizes") : constant_input(inputs, 2, "scales");
  require_count(&given, axes.size(), "list of sizes or scales");
  const std::vector<float> values = given.floats();
  std::vector<float> scales = values;
  for (size_t i = 0; by_size && i < axes.size(); ++i) scales[i] /= shape[axes[i]];
  const int policy =
      by_size ? choice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}) : 0;
  if (policy != 0)
    std::ranges::fill(scales, policy == 1 ? std::ranges::min(scales) : std::ranges::max(scales));
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& axis = result[axes[i]];
    axis.scale = scales[i];
    const float exact = axis.scale * axis.from;
    const float length = !by_size ? std::floor(exact) : policy == 0 ? values[i] : std::round(exact);
    if (!(length >= 1 && length <= kMaxResizedLength) || axis.from == 0) {
      fail("it would resize a dimension of {} to {}; the limits are 1 and {}", axis.from, length,
           kMaxResizedLength);
    }
    axis.to = length;
  }
  return result;
}

// In floats, as other runtimes work: which way a tie falls depends on it.
float source_position(ResizeRules::Mapping mapping, const ResizedAxis& axis, float x) {
  const float centred = (x + 0.5f) / axis.scale - 0.5f;
  switch (mapping) {
    case ResizeRules::half_pixel_symmetric:
      return axis.from / 2.0f * (1 - axis.to / (axis.scale * axis.from)) + centred;
    case ResizeRules::pytorch_half_pixel:
      return axis.to > 1 ? centred : 0;
    case ResizeRules::align_corners:
      return axis.to > 1 ? x * (axis.from - 1) / (axis.to - 1) : 0;
    case ResizeRules::asymmetric:
      return x / axis.scale;
    case ResizeRules::tf_half_pixel:
      return (x + 0.5f) / axis.scale;
    default:
      return centred;
  }
}

std::int64_t nearest_source(ResizeRules::Rounding rounding, float position) {
  switch (rounding) {
    case ResizeRules::prefer_floor:
      return std::ceil(position - 0.5f);
    case ResizeRules::prefer_ceil:
      return std::floor(position + 0.5f);
    case ResizeRules::floor:
      return std::floor(position);
    default:
      return std::ceil(position);
  }
}

float filter_weight(const ResizeRules& rules, float distance) {
  const float d = std::abs(distance);
  const float a = rules.cubic_a;
  if (rules.filter == ResizeRules::linear) return std::max(1 - d, 0.0f);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
}

void add_filter_taps(const ResizeRules& rules, const ResizedAxis& axis, float position, Resampling& result) {
  // Antialiasing widens the filter by as much as the picture shrinks.
  const float squeeze = rules.antialias ? std::min(axis.scale, 1.0f) : 1;
  const std::int64_t radius = std::ceil((rules.filter == ResizeRules::linear ? 1 : 2) / squeeze);
  const std::int64_t first = static_cast<std::int64_t>(std::floor(position)) - radius + 1;
  result.taps = 2 * radius;
  float sum = 0;
  for (std::int64_t source = first; source < first + result.taps; ++source) {
    result.sources.push_back(std::clamp<std::int64_t>(source, 0, axis.from - 1));
    const bool excluded = rules.exclude_outside && source != result.sources.back();
    sum += result.weights.emplace_back(excluded ? 0 : filter_weight(rules, (source - position) * squeeze));
  }
  for (float& weight : std::span(result.weights).last(result.taps)) weight /= sum;
}

Resampling resample(const ResizeRules& rules, const ResizedAxis& axis) {
  Resampling result;
  for (std::int64_t x = 0; x < axis.to; ++x) {
    const float position = axis.scale == 1 ? x : source_position(rules.mapping, axis, x);
    if (rules.filter == ResizeRules::nearest || axis.scale == 1) {
      result.sources.push_back(
          std::clamp<std::int64_t>(nearest_source(rules.rounding, position), 0, axis.from - 1));
      result.weights.push_back(1);
    } else {
      add_filter_taps(rules, axis, position, result);
    }
  }
  return result;
}

// Adds to `to`.
void blend_slices(const Tensor& from, int axis, const Resampling& resampling, Tensor& to) {
  const auto [outer, size, inner] = AroundAxis(from.shape(), axis);
  const float* x = from.as<float>().data();
  float* y = to.as<float>().data();
  for (std::int64_t block = 0; block < outer; ++block, x += size * inner) {
    for (size_t tap = 0; tap < resampling.sources.size(); y += inner) {
      for (const size_t end = tap + resampling.taps; tap < end; ++tap) {
        add_scaled(y, 1, x + resampling.sources[tap] * inner, 1, resampling.weights[tap], inner);
      }
    }
  }
}

Types infer_resize(const Node& node, Inputs inputs) {
  if (ResizeRules(node).filter != ResizeRules::nearest) require_type(inputs[0], DataType::f32);
  TensorType type{inputs[0]->element()};
  for (const ResizedAxis& axis : resized_axes(node, inputs)) type.shape.push_back(axis.to);
  return {type};
}

void evaluate_resize(const Node& node, Inputs inputs, Outputs outputs) {
  const ResizeRules rules(node);
  const std::vector<ResizedAxis> axes = resized_axes(node, inputs);
  Tensor x = *inputs[0];
  // Axes that shrink go first, so that no step in between is larger than both ends.
  for (const bool shrinking : {true, false}) {
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      if (axes[axis].scale == 1 || (axes[axis].scale < 1) != shrinking) continue;
      const Resampling resampling = resample(rules, axes[axis]);
      Shape shape = x.shape();
      shape[axis] = axes[axis].to;
      Tensor y(x.element(), shape);
      if (resampling.taps == 1) {
        take_slices(x, axis, resampling.sources, y);
      } else {
        blend_slices(x, axis, resampling, y);
      }
      x = y;
    }
  }
  convert(x, outputs[0]);
}

constexpr Operator kResizeOperators[] = {{"Resize", infer_resize, evaluate_resize}};

}  // namespace

Resampling resampling_of(const Node& node, Inputs inputs, int axis) {
  return resample(ResizeRules(node), resized_axes(node, inputs)[axis]);
}

std::span<const Operator> resize_operators() { return kResizeOperators; }

}  // namespace spotter::engine
