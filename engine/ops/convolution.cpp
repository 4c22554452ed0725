#include <cstring>

#include "engine/ops/families.h"
#include "engine/ops/support.h"
#include "engine/ops/window.h"

namespace spotter::engine {
namespace {

bool is_transposed(const Node& node) { return node.op == "ConvTranspose"; }

Window convolution_window(const Node& node, const Tensor& x, const Tensor& w) {
  require_rank(w, 3);
  return (is_transposed(node) ? transposed_window_of : window_of)(node, x.shape(), w.shape());
}

Shape convolution_shape(const Node& node, const Tensor& x, const Tensor& w) {
  const Window window = convolution_window(node, x, w);
  const bool transposed = is_transposed(node);
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t filters = w.shape()[0];
  if (w.count() == 0 || groups < 1 || filters % groups != 0 ||
      x.shape()[1] != (transposed ? filters : w.shape()[1] * groups)) {
    fail("weights {} in {} group(s) do not fit the input {}", to_string(w.shape()), groups,
         to_string(x.shape()));
  }
  Shape shape = transposed ? window.input : window.output;
  shape.insert(shape.begin(), {x.shape()[0], transposed ? w.shape()[1] * groups : filters});
  return shape;
}

// Adds to `y`. A transposed convolution joins the same pairs of elements, and sends the data the other way.
template <typename T>
void add_convolution(const Node& node, const Tensor& x, const Tensor& w, T* y) {
  const Window window = convolution_window(node, x, w);
  const bool transposed = is_transposed(node);
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t filters = w.shape()[0];
  const std::int64_t depth = w.shape()[1];
  const std::int64_t taps = element_count(window.kernel);
  const std::int64_t input_area = element_count(window.input);
  const std::int64_t output_area = element_count(window.output);
  const T* data = x.as<T>().data();
  const T* weights = w.as<T>().data();
  for_each_tap(window, [&](std::int64_t tap, std::span<const TapRun> runs) {
    for (std::int64_t plane = 0; plane < x.shape()[0] * filters; ++plane) {
      const std::int64_t first_channel = plane / (filters / groups) * depth;
      const T* filter = weights + plane % filters * depth * taps + tap;
      for (std::int64_t c = 0; c < depth; ++c) {
        for (const TapRun& run : runs) {
          const std::int64_t in = (first_channel + c) * input_area + run.input;
          const std::int64_t out = plane * output_area + run.output;
          if (transposed) {
            add_scaled(y + in, run.input_step, data + out, run.output_step, filter[c * taps], run.length);
          } else {
            add_scaled(y + out, run.output_step, data + in, run.input_step, filter[c * taps], run.length);
          }
        }
      }
    }
  });
}

Types infer_convolution(const Node& node, Inputs inputs) {
  require_floats(inputs);
  const Shape shape = convolution_shape(node, *inputs[0], *inputs[1]);
  require_count(optional_input(inputs, 2), shape[1], "bias");
  return {{DataType::f32, shape}};
}

void evaluate_convolution(const Node& node, Inputs inputs, Outputs outputs) {
  Tensor& y = outputs[0];
  Shape per_channel(y.rank() - 1, 1);
  per_channel[0] = y.shape()[1];
  const Tensor* bias = optional_input(inputs, 2);
  broadcast_into(bias ? bias->reshaped(per_channel) : Tensor(DataType::f32, {}), y);
  add_convolution(node, *inputs[0], *inputs[1], y.as<float>().data());
}

Types infer_integer_convolution(const Node& node, Inputs inputs) {
  const Shape shape = convolution_shape(node, *inputs[0], *inputs[1]);
  require_zero_point(*inputs[0], optional_input(inputs, 2), 1);
  require_zero_point(*inputs[1], optional_input(inputs, 3), 0);
  return {{DataType::s32, shape}};
}

void evaluate_integer_convolution(const Node& node, Inputs inputs, Outputs outputs) {
  std::memset(outputs[0].data(), 0, outputs[0].type().bytes());
  add_convolution(node, subtract_zero_point(*inputs[0], optional_input(inputs, 2), 1),
                  subtract_zero_point(*inputs[1], optional_input(inputs, 3), 0),
                  reinterpret_cast<std::uint32_t*>(outputs[0].data()));
}

constexpr Operator kConvolutionOperators[] = {
    {"Conv", infer_convolution, evaluate_convolution, 2},
    {"ConvInteger", infer_integer_convolution, evaluate_integer_convolution, 2},
    {"ConvTranspose", infer_convolution, evaluate_convolution, 2},
};

}  // namespace

std::span<const Operator> convolution_operators() { return kConvolutionOperators; }

}  // namespace spotter::engine
