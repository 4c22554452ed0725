// The only file that sees oneDNN.
#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <cassert>

#include "engine/kernels/matrix_product.h"

namespace spotter::engine {
namespace {

// Spotter's own pool shares the work out; OpenMP's threads would spin beside it.
void stay_on_this_thread() { omp_set_num_threads(1); }

}  // namespace

void matrix_product(std::int64_t rows, std::int64_t columns, std::int64_t depth, MatrixRef a, MatrixRef b,
                    float* result, std::int64_t result_stride, float keep) {
  stay_on_this_thread();
  [[maybe_unused]] const auto status =
      dnnl::sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1, a.data,
                  a.stride, b.data, b.stride, keep, result, result_stride);
  assert(status == dnnl::status::success);
}

}  // namespace spotter::engine
