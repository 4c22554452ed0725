#include <cmath>
#include <cstring>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

// A stack of products of an m x k and a k x n matrix.
struct MatrixProduct {
  MatrixProduct(Shape a, Shape b) {
    if (a.empty() || b.empty()) fail("a scalar is no matrix");
    const bool row_vector = a.size() == 1;
    const bool column_vector = b.size() == 1;
    if (row_vector) a.insert(a.begin(), 1);
    if (column_vector) b.push_back(1);
    if (a.back() != b.end()[-2]) fail("it cannot multiply {} by {}", to_string(a), to_string(b));
    m = a.end()[-2];
    k = a.back();
    n = b.back();
    a_stack.assign(a.begin(), a.end() - 2);
    b_stack.assign(b.begin(), b.end() - 2);
    result = stack = broadcast_shape(a_stack, b_stack);
    if (!row_vector) result.push_back(m);
    if (!column_vector) result.push_back(n);
  }

  std::int64_t m, k, n;
  Shape a_stack, b_stack, stack, result;
};

template <typename T>
void multiply_matrices(const Tensor& a, const Tensor& b, Tensor& y) {
  const MatrixProduct p(a.shape(), b.shape());
  std::memset(y.data(), 0, y.type().bytes());
  T* out = reinterpret_cast<T*>(y.data());
  for_each_row(p.stack, {broadcast_strides(p.a_stack, p.stack), broadcast_strides(p.b_stack, p.stack)},
               [&](const Row& row) {
                 for (std::int64_t i = 0; i < row.length; ++i) {
                   const T* left = a.as<T>().data() + (row.start[0] + i * row.step[0]) * p.m * p.k;
                   const T* right = b.as<T>().data() + (row.start[1] + i * row.step[1]) * p.k * p.n;
                   for (std::int64_t r = 0; r < p.m; ++r, out += p.n) {
                     for (std::int64_t j = 0; j < p.k; ++j)
                       add_scaled(out, 1, right + j * p.n, 1, *left++, p.n);
                   }
                 }
               });
}

Types infer_mat_mul(const Node&, Inputs inputs) {
  require_floats(inputs);
  return {{DataType::f32, MatrixProduct(inputs[0]->shape(), inputs[1]->shape()).result}};
}

void evaluate_mat_mul(const Node&, Inputs inputs, Outputs outputs) {
  multiply_matrices<float>(*inputs[0], *inputs[1], outputs[0]);
}

int row_axis(const Tensor& matrix) { return std::max(matrix.rank() - 2, 0); }

Types infer_integer_mat_mul(const Node&, Inputs inputs) {
  const MatrixProduct product(inputs[0]->shape(), inputs[1]->shape());
  require_zero_point(*inputs[0], optional_input(inputs, 2), row_axis(*inputs[0]));
  require_zero_point(*inputs[1], optional_input(inputs, 3), inputs[1]->rank() - 1);
  return {{DataType::s32, product.result}};
}

void evaluate_integer_mat_mul(const Node&, Inputs inputs, Outputs outputs) {
  multiply_matrices<std::uint32_t>(
      subtract_zero_point(*inputs[0], optional_input(inputs, 2), row_axis(*inputs[0])),
      subtract_zero_point(*inputs[1], optional_input(inputs, 3), inputs[1]->rank() - 1), outputs[0]);
}

Shape gemm_operand_shape(const Node& node, std::string_view flag, const Tensor& matrix) {
  const Shape& shape = matrix.shape();
  if (shape.size() != 2) fail("an input of shape {} is no matrix", to_string(shape));
  return node.integer(flag, 0) != 0 ? Shape{shape[1], shape[0]} : shape;
}

Tensor gemm_operand(const Node& node, std::string_view flag, const Tensor& matrix) {
  if (node.integer(flag, 0) == 0) return matrix;
  Tensor turned(DataType::f32, gemm_operand_shape(node, flag, matrix));
  copy_elements(turned.shape(), matrix, {{1, matrix.shape()[1]}}, turned, {dense_strides(turned.shape())});
  return turned;
}

Types infer_gemm(const Node& node, Inputs inputs) {
  require_floats(inputs);
  if (!std::isfinite(node.real("alpha", 1) * node.real("beta", 1))) fail("alpha or beta is not finite");
  const MatrixProduct product(gemm_operand_shape(node, "transA", *inputs[0]),
                              gemm_operand_shape(node, "transB", *inputs[1]));
  if (const Tensor* bias = optional_input(inputs, 2)) require_broadcast(bias->shape(), product.result);
  return {{DataType::f32, product.result}};
}

void evaluate_gemm(const Node& node, Inputs inputs, Outputs outputs) {
  multiply_matrices<float>(gemm_operand(node, "transA", *inputs[0]), gemm_operand(node, "transB", *inputs[1]),
                           outputs[0]);
  const std::span<float> y = outputs[0].as<float>();
  for (const float alpha = node.real("alpha", 1); float& value : y) value *= alpha;
  if (const Tensor* given = optional_input(inputs, 2)) {
    Tensor bias(outputs[0].type());
    broadcast_into(*given, bias);
    add_scaled(y.data(), 1, bias.as<float>().data(), 1, node.real("beta", 1), y.size());
  }
}

constexpr Operator kMatrixOperators[] = {
    {"Gemm", infer_gemm, evaluate_gemm, 2},
    {"MatMul", infer_mat_mul, evaluate_mat_mul, 2},
    {"MatMulInteger", infer_integer_mat_mul, evaluate_integer_mat_mul, 2},
};

}  // namespace

std::span<const Operator> matrix_operators() { return kMatrixOperators; }

}  // namespace spotter::engine
