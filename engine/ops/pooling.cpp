#include <limits>
#include <numeric>

#include "engine/ops/families.h"
#include "engine/ops/support.h"
#include "engine/ops/window.h"

namespace spotter::engine {
namespace {

Types infer_pool(const Node& node, Inputs inputs) {
  if (node.outputs.size() > 1) fail("the indices of the maxima are not supported");
  if (node.op != "MaxPool" || size_of(inputs[0]->element()) > 1) require_floats(inputs);
  const Shape& input = inputs[0]->shape();
  Shape shape = window_of(node, input).output;
  shape.insert(shape.begin(), {input[0], input[1]});
  return {{inputs[0]->element(), shape}};
}

// Folds each window of each of the `planes` into an element of `y`.
template <typename Fold>
void fold_windows(const Window& window, std::int64_t planes, const float* x, float* y, Fold fold) {
  const std::int64_t input_area = element_count(window.input);
  const std::int64_t output_area = element_count(window.output);
  for_each_tap(window, [&](std::int64_t, std::span<const TapRun> runs) {
    for (std::int64_t plane = 0; plane < planes; ++plane) {
      for (const TapRun& run : runs) {
        const float* in = x + plane * input_area + run.input;
        float* out = y + plane * output_area + run.output;
        for (std::int64_t i = 0; i < run.length; ++i) {
          out[i * run.output_step] = fold(out[i * run.output_step], in[i * run.input_step]);
        }
      }
    }
  });
}

void evaluate_max_pool(const Node& node, Inputs inputs, Outputs outputs) {
  const Tensor x = inputs[0]->converted(DataType::f32);
  Tensor y = working_tensor(outputs[0], DataType::f32);
  std::ranges::fill(y.as<float>(), std::numeric_limits<float>::lowest());
  fold_windows(window_of(node, x.shape()), x.shape()[0] * x.shape()[1], x.as<float>().data(),
               y.as<float>().data(), [](float a, float b) { return std::max(a, b); });
  convert(y, outputs[0]);
}

// How many elements each output of one channel averages.
std::vector<float> window_sizes(Window window, bool count_padding) {
  for (size_t axis = 0; count_padding && axis < window.input.size(); ++axis) {
    window.input[axis] +=
        std::exchange(window.pads_begin[axis], 0) + window.pads_end[axis] - window.overhang[axis];
  }
  std::vector<float> sizes(element_count(window.output));
  const float one = 1;
  for_each_tap(window, [&](std::int64_t, std::span<const TapRun> runs) {
    for (const TapRun& run : runs) add_scaled(&sizes[run.output], run.output_step, &one, 0, one, run.length);
  });
  return sizes;
}

void evaluate_average_pool(const Node& node, Inputs inputs, Outputs outputs) {
  const Tensor& x = *inputs[0];
  const Window window = window_of(node, x.shape());
  const std::span<float> y = outputs[0].as<float>();
  std::ranges::fill(y, 0);
  fold_windows(window, x.shape()[0] * x.shape()[1], x.as<float>().data(), y.data(), std::plus<>());
  const std::vector<float> sizes = window_sizes(window, node.integer("count_include_pad", 0) != 0);
  for (auto value = y.begin(); value != y.end();) {
    for (const float size : sizes) *value++ /= std::max(size, 1.0f);
  }
}

Types infer_global_pool(const Node&, Inputs inputs) {
  require_floats(inputs);
  require_rank(*inputs[0], 3);
  if (inputs[0]->count() == 0) fail("its input is empty");
  TensorType type = inputs[0]->type();
  std::fill(type.shape.begin() + 2, type.shape.end(), 1);
  return {type};
}

void evaluate_global_pool(const Node& node, Inputs inputs, Outputs outputs) {
  const std::int64_t area = AroundAxis(inputs[0]->shape(), 1).inner;
  const bool average = node.op == "GlobalAveragePool";
  const float* x = inputs[0]->as<float>().data();
  for (float& y : outputs[0].as<float>()) {
    y = average ? std::accumulate(x, x + area, 0.0) / area : *std::max_element(x, x + area);
    x += area;
  }
}

constexpr Operator kPoolingOperators[] = {
    {"AveragePool", infer_pool, evaluate_average_pool},
    {"GlobalAveragePool", infer_global_pool, evaluate_global_pool},
    {"GlobalMaxPool", infer_global_pool, evaluate_global_pool},
    {"MaxPool", infer_pool, evaluate_max_pool},
};

}  // namespace

std::span<const Operator> pooling_operators() { return kPoolingOperators; }

}  // namespace spotter::engine
