#pragma once

#include "engine/passes/rewriter.h"

namespace spotter::engine {

// A node that scales or shifts a float tensor by a constant, and leaves its shape as it is.
struct ConstantStep {
  bool scales;  // or else it shifts
  std::string input;
  Tensor amount;  // a division is a scaling by the inverse, and a subtraction a shift by the negative
};

// `node` may be null.
std::optional<ConstantStep> constant_step(const Node* node, const Rewriter& rewriter);

// A Conv, Gemm or MatMul whose second input is a float constant.
struct WeightedLayer {
  Tensor weights;
  int filter_axis;   // of the weights. The other of their first two axes runs over the input's channels,
  int channel_axis;  // as this axis of the input does.
};

// `node` may be null.
std::optional<WeightedLayer> weighted_layer(const Node* node, const Rewriter& rewriter);

// The input of the node that makes `tensor`, if that node scales or shifts it by about `amount`, and
// otherwise "", which no node makes.
std::string before_scaling(const std::string& tensor, float amount, const Rewriter& rewriter);
std::string before_shift(const std::string& tensor, float amount, const Rewriter& rewriter);
// The first input of the node that makes `tensor`, if it is such an operator, and otherwise "".
std::string before(const std::string& tensor, std::string_view op, const Rewriter& rewriter);
// Whether `tensor` is x to the given power, by Pow or by repeated Mul.
bool is_power_of(const std::string& tensor, const std::string& x, int power, const Rewriter& rewriter);

// Equal up to the rounding of a constant that was stored in 16 bits.
bool is_about(float value, float wanted);

}  // namespace spotter::engine
