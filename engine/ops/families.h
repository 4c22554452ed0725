#pragma once

#include "engine/ops/operator.h"

namespace spotter::engine {

// Each file of this folder defines one family.
using Family = std::span<const Operator>();
Family unary_operators, binary_operators, layout_operators, indexing_operators, convolution_operators,
    pooling_operators, matrix_operators, reduction_operators, normalization_operators, resize_operators,
    sampling_operators, quantization_operators;

}  // namespace spotter::engine
