#include "engine/graph/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "common/error.h"

namespace spotter::engine {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
  int onnx_code;
};

// In the order of DataType.
constexpr std::array<TypeFacts, 13> kTypeFacts{{{"f32", 4, 1},
                                                {"f16", 2, 10},
                                                {"bf16", 2, 16},
                                                {"f64", 8, 11},
                                                {"u8", 1, 2},
                                                {"s8", 1, 3},
                                                {"u16", 2, 4},
                                                {"s16", 2, 5},
                                                {"u32", 4, 12},
                                                {"s32", 4, 6},
                                                {"u64", 8, 13},
                                                {"s64", 8, 7},
                                                {"bool", 1, 9}}};
constexpr std::int64_t kMaxElements = std::int64_t{1} << 31;
constexpr std::align_val_t kAlignment{64};

}  // namespace

size_t size_of(DataType type) { return kTypeFacts[static_cast<int>(type)].size; }

std::string_view to_string(DataType type) { return kTypeFacts[static_cast<int>(type)].name; }

bool is_float(DataType type) { return type <= DataType::f64; }

int onnx_code(DataType type) { return kTypeFacts[static_cast<int>(type)].onnx_code; }

DataType from_onnx_code(std::int64_t code) {
  for (size_t i = 0; i < kTypeFacts.size(); ++i) {
    if (kTypeFacts[i].onnx_code == code) return static_cast<DataType>(i);
  }
  fail(
      "ONNX element type {} is not supported; export the model with floats and integers of 8 bits or more "
      "(no strings, complex numbers, FP8 or 4-bit types)",
      code);
}

std::int64_t element_count(std::span<const std::int64_t> shape) {
  // An empty tensor is held to the limit too, so that no product of its other sizes can overflow.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0) fail("the shape [{}] has an open or negative dimension", fmt::join(shape, ", "));
    empty |= size == 0;
    if (size > kMaxElements || (count *= std::max<std::int64_t>(size, 1)) > kMaxElements) {
      fail("a tensor of shape [{}] is over the limit of {} elements", fmt::join(shape, ", "), kMaxElements);
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Tensor::Tensor(TensorType type) : type_(std::move(type)) {
  const size_t bytes = type_.bytes();
  data_.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)),
              [](std::byte* memory) { ::operator delete(memory, kAlignment); });
  std::memset(data(), 0, bytes);
}

Tensor Tensor::placeholder(TensorType type) {
  Tensor tensor;
  tensor.type_ = std::move(type);
  return tensor;
}

Tensor Tensor::borrow(TensorType type, void* data) {
  Tensor tensor = placeholder(std::move(type));
  tensor.data_ = {std::shared_ptr<void>(), static_cast<std::byte*>(data)};
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  assert(element_count(shape) == count());
  Tensor tensor = *this;
  tensor.type_.shape = std::move(shape);
  return tensor;
}

}  // namespace spotter::engine
