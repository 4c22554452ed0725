#pragma once

#include <cstdint>

namespace spotter::engine {

// Row-major floats, whose rows are `stride` floats apart.
struct MatrixRef {
  const float* data;
  std::int64_t stride;
  bool transposed = false;  // use the transpose of what is stored
};

// result = a * b + keep * result, by oneDNN on the calling thread. `a` is rows x depth and `b` is
// depth x columns, after any transposition.
void matrix_product(std::int64_t rows, std::int64_t columns, std::int64_t depth, MatrixRef a, MatrixRef b,
                    float* result, std::int64_t result_stride, float keep = 0);

}  // namespace spotter::engine
