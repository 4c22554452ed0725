#include <map>

#include "engine/lowering/rules/rules.h"

namespace spotter::engine {

LoweringRule lowering_rule(const Node& node) {
  static const std::map<std::string, LoweringRule> kRules{
      {"Add", lower_arithmetic},
      {"AveragePool", lower_pool},
      {"Cast", lower_cast},
      {"Clip", lower_activation},
      {"Concat", lower_concat},
      {"Conv", lower_convolution},
      {"ConvInteger", lower_convolution},
      {"DequantizeLinear", lower_dequantize},
      {"Div", lower_arithmetic},
      {"DynamicQuantizeLinear", lower_dynamic_quantize},
      {"Exp", lower_activation},
      {"Gather", lower_gather},
      {"Gelu", lower_activation},
      {"Gemm", lower_matrix_product},
      {"GlobalAveragePool", lower_global_pool},
      {"GlobalMaxPool", lower_global_pool},
      {"HardSigmoid", lower_activation},
      {"HardSwish", lower_activation},
      {"Identity", lower_reshape},
      {"LayerNormalization", lower_layer_normalization},
      {"LeakyRelu", lower_activation},
      {"MatMul", lower_matrix_product},
      {"MatMulInteger", lower_matrix_product},
      {"MaxPool", lower_pool},
      {"Mish", lower_activation},
      {"Mul", lower_arithmetic},
      {"PRelu", lower_activation},
      {"QuantizeLinear", lower_quantize},
      {"ReduceMean", lower_global_pool},
      {"Relu", lower_activation},
      {"Reshape", lower_reshape},
      {"Resize", lower_resize},
      {"Sigmoid", lower_activation},
      {"Slice", lower_slice},
      {"Softmax", lower_softmax},
      {"Split", lower_split},
      {"Sub", lower_arithmetic},
      {"Tanh", lower_activation},
      {"Transpose", lower_transpose},
      {"spotter.Binarize", lower_binarize},
  };
  const auto found = kRules.find(qualified_name(node));
  return found == kRules.end() ? nullptr : found->second;
}

}  // namespace spotter::engine
