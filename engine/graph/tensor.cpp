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
};

// In the order of DataType.
constexpr std::array<TypeFacts, 13> kTypeFacts{{{"f32", 4},
                                                {"f16", 2},
                                                {"bf16", 2},
                                                {"f64", 8},
                                                {"u8", 1},
                                                {"s8", 1},
                                                {"u16", 2},
                                                {"s16", 2},
                                                {"u32", 4},
                                                {"s32", 4},
                                                {"u64", 8},
                                                {"s64", 8},
                                                {"bool", 1}}};
constexpr std::int64_t kMaxElements = std::int64_t{1} << 31;
constexpr std::align_val_t kAlignment{64};

}  // namespace

size_t size_of(DataType type) { return kTypeFacts[static_cast<int>(type)].size; }

std::string_view to_string(DataType type) { return kTypeFacts[static_cast<int>(type)].name; }

std::int64_t element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail("the shape [{}] has an open or negative dimension", fmt::join(shape, ", "));
    if (size > kMaxElements || (count *= size) > kMaxElements) {
      fail("a tensor of shape [{}] is over the limit of {} elements", fmt::join(shape, ", "), kMaxElements);
    }
  }
  return count;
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
