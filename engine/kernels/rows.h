#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "engine/kernels/isa.h"

namespace spotter::engine {

// Rows of `length` floats at `offsets` from `input`. The results follow each other in `output`.
struct Rows {
  const float* input;
  std::span<const std::int64_t> offsets;
  int length;
  float* output;
};

// The lowest and the highest of the values and zero.
std::pair<float, float> range_of_rows(Isa isa, const Rows& rows);

void softmax_rows(Isa isa, const Rows& rows);

// (x - mean) / sqrt(variance + epsilon) * scale + bias
void normalize_rows(Isa isa, const Rows& rows, const float* scale, const float* bias, float epsilon);

}  // namespace spotter::engine
