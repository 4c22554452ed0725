#include "engine/kernels/matrix_product.h"

#include <gtest/gtest.h>

#include <vector>

namespace spotter::engine {
namespace {

constexpr int kMatrixStride = 140;

// Small whole numbers, whose sums are exact in any order.
std::vector<float> whole_numbers(int step) {
  std::vector<float> values(size_t{kMatrixStride} * kMatrixStride);
  for (int i = 0; float& value : values) value = static_cast<float>(i++ * step % 13 - 6);
  return values;
}

float entry_of(MatrixRef matrix, int row, int column) {
  return matrix.data[matrix.transposed ? column * matrix.stride + row : row * matrix.stride + column];
}

TEST(MatrixProduct, HonoursStridesTranspositionAndTheKeptResult) {
  constexpr int kRows = 33, kColumns = 17, kDepth = 131;
  const std::vector<float> left = whole_numbers(5), right = whole_numbers(7);
  for (int form = 0; form < 8; ++form) {
    const MatrixRef a{left.data(), kMatrixStride, (form & 1) != 0};
    const MatrixRef b{right.data(), kMatrixStride, (form & 2) != 0};
    const float keep = (form & 4) != 0 ? 2 : 0;
    std::vector<float> result = whole_numbers(3), expected = result;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        float& sum = expected[row * kMatrixStride + column] *= keep;
        for (int i = 0; i < kDepth; ++i) sum += entry_of(a, row, i) * entry_of(b, i, column);
      }
    }
    matrix_product(kRows, kColumns, kDepth, a, b, result.data(), kMatrixStride, keep);
    EXPECT_TRUE(result == expected) << "form " << form;
  }
}

}  // namespace
}  // namespace spotter::engine
