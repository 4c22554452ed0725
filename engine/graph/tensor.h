#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace spotter::engine {

enum class DataType { f32, f16, bf16, f64, u8, s8, u16, s16, u32, s32, u64, s64, boolean };

size_t size_of(DataType type);
std::string_view to_string(DataType type);
bool is_float(DataType type);

// The numbers by which ONNX files and the Cast operator name types. An unknown one is an Error.
int onnx_code(DataType type);
DataType from_onnx_code(std::int64_t code);

template <typename T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, float>) return DataType::f32;
  if constexpr (std::is_same_v<T, double>) return DataType::f64;
  if constexpr (std::is_same_v<T, std::uint8_t>) return DataType::u8;
  if constexpr (std::is_same_v<T, std::int8_t>) return DataType::s8;
  if constexpr (std::is_same_v<T, std::uint16_t>) return DataType::u16;
  if constexpr (std::is_same_v<T, std::int16_t>) return DataType::s16;
  if constexpr (std::is_same_v<T, std::uint32_t>) return DataType::u32;
  if constexpr (std::is_same_v<T, std::int32_t>) return DataType::s32;
  if constexpr (std::is_same_v<T, std::uint64_t>) return DataType::u64;
  if constexpr (std::is_same_v<T, std::int64_t>) return DataType::s64;
  if constexpr (std::is_same_v<T, bool>) return DataType::boolean;
}

// A dimension is -1 where a file leaves it open. Only a graph's inputs, as read, have such dimensions.
using Shape = std::vector<std::int64_t>;

// Refuses open dimensions, and counts past what any tensor may hold.
std::int64_t element_count(std::span<const std::int64_t> shape);
std::string to_string(const Shape& shape);

struct TensorType {
  DataType element = DataType::f32;
  Shape shape;

  size_t bytes() const { return element_count(shape) * size_of(element); }
  bool operator==(const TensorType&) const = default;
};

// A row-major array, or only its type. Copies share the elements.
class Tensor {
 public:
  Tensor() = default;
  // Zeroed elements, aligned to 64 bytes.
  explicit Tensor(TensorType type);
  Tensor(DataType element, Shape shape) : Tensor(TensorType{element, std::move(shape)}) {}

  template <typename T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(data_type_of<T>(), std::move(shape));
    assert(tensor.count() == static_cast<std::int64_t>(values.size()));
    std::copy(values.begin(), values.end(), tensor.as<T>().begin());
    return tensor;
  }
  // A value that is known only at run time.
  static Tensor placeholder(TensorType type);
  // Memory that the caller keeps alive.
  static Tensor borrow(TensorType type, void* data);

  const TensorType& type() const { return type_; }
  DataType element() const { return type_.element; }
  const Shape& shape() const { return type_.shape; }
  int rank() const { return static_cast<int>(type_.shape.size()); }
  std::int64_t count() const { return element_count(type_.shape); }
  bool has_data() const { return data_ != nullptr; }

  std::byte* data() { return data_.get(); }
  const std::byte* data() const { return data_.get(); }

  template <typename T>
  std::span<T> as() {
    assert(has_data() && element() == data_type_of<T>());
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(count())};
  }
  template <typename T>
  std::span<const T> as() const {
    assert(has_data() && element() == data_type_of<T>());
    return {reinterpret_cast<const T*>(data()), static_cast<size_t>(count())};
  }

  // The elements, of any type, converted.
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;

  // This very tensor if it has that type already. See convert().
  Tensor converted(DataType element) const;

  // The same elements under another shape.
  Tensor reshaped(Shape shape) const;

 private:
  TensorType type_;
  std::shared_ptr<std::byte> data_;
};

// Copies the elements into a tensor of as many, as ONNX's Cast does. 16-bit floats are only read.
void convert(const Tensor& from, Tensor& to);

}  // namespace spotter::engine
