#pragma once

// What the operators' definitions share: checks of their inputs, and walks over strided arrays.

#include <array>
#include <functional>
#include <utility>

#include "common/error.h"
#include "engine/ops/operator.h"

namespace spotter::engine {

using Types = std::vector<TensorType>;
using Outputs = std::span<Tensor>;
using Integers = std::vector<std::int64_t>;
using Strides = std::vector<std::int64_t>;  // in elements

// Null when it is omitted.
const Tensor* optional_input(Inputs inputs, size_t index);
// An input that decides a shape, and so must be known at load.
const Tensor& constant_input(Inputs inputs, size_t index, std::string_view role);

// Each of these lets an omitted input pass.
void require_type(const Tensor* tensor, DataType type);
void require_count(const Tensor* tensor, std::int64_t count, std::string_view role);
void require_floats(Inputs inputs);
void require_rank(const Tensor& tensor, int least);

// From 0 to rank - 1, where ONNX also counts from the end.
int resolve_axis(std::int64_t axis, size_t rank);
// Refuses an axis that is listed twice.
Integers resolve_axes(Integers axes, size_t rank);
// 0, 1, 2 and so on.
Integers first_integers(size_t count);
// The place of a text attribute's value among `choices`, of which the first is the default.
int choice(const Node& node, std::string_view attribute, std::initializer_list<std::string_view> choices);

// A shape seen as three dimensions around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis);
  std::int64_t outer, size, inner;
};

Shape broadcast_shape(const Shape& a, const Shape& b);
void require_broadcast(const Shape& from, const Shape& to);
Strides dense_strides(const Shape& shape);
// The strides at which a dense array of shape `from` reads as one of shape `to`.
Strides broadcast_strides(const Shape& from, const Shape& to);

// A run of elements in each of up to four arrays.
struct Row {
  std::int64_t length = 1;
  std::array<std::int64_t, 4> start{};
  std::array<std::int64_t, 4> step{};
};

// Covers `shape` in row-major order with rows that are as long as the arrays' strides allow.
void for_each_row(const Shape& shape, std::initializer_list<Strides> strides,
                  const std::function<void(const Row&)>& visit);

// Where an array lies within a tensor.
struct Placement {
  Strides strides;
  std::int64_t offset = 0;
};

void copy_elements(const Shape& shape, const Tensor& from, const Placement& source, Tensor& to,
                   const Placement& target);
// Fills `to` with `from`, repeated as broadcasting does.
void broadcast_into(const Tensor& from, Tensor& to);
// Fills `to` with the slices of `from` at valid `indices` along `axis`.
void take_slices(const Tensor& from, int axis, const Integers& indices, Tensor& to);

// Arithmetic is written for f32 and s64 only, and other types are converted on the way in and out.
DataType working_type(DataType type);
// `output` itself if it has that type, and otherwise a tensor to convert() into it afterwards.
Tensor working_tensor(const Tensor& output, DataType type);

// to[i * to_step] += factor * from[i * from_step]: the inner loop of convolutions and matrix products.
template <typename T>
void add_scaled(T* to, std::int64_t to_step, const T* from, std::int64_t from_step, T factor,
                std::int64_t length) {
  if (to_step == 1 && from_step == 1) {
#pragma omp simd
    for (std::int64_t i = 0; i < length; ++i) to[i] += factor * from[i];
  } else {
    for (std::int64_t i = 0; i < length; ++i) to[i * to_step] += factor * from[i * from_step];
  }
}

// An 8-bit tensor less its zero point, which lies along `axis` if it is a list. The result is u32, whose
// sums wrap to the bits that s32 sums have, and without undefined overflow.
Tensor subtract_zero_point(const Tensor& values, const Tensor* zero_point, int axis);
void require_zero_point(const Tensor& values, const Tensor* zero_point, int axis);

}  // namespace spotter::engine
