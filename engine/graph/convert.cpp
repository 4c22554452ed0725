// Conversions between element types. Each goes through one of three wide types.
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/graph/tensor.h"

namespace spotter::engine {
namespace {

float from_half(std::uint16_t half) {
  // With the fields in a float's places, only the exponent's bias is left to mend, subnormals included.
  const std::uint32_t fields = static_cast<std::uint32_t>(half & 0x7fff) << 13;
  const bool finite = (half & 0x7c00) != 0x7c00;
  const float size =
      finite ? std::bit_cast<float>(fields) * 0x1p112f : std::bit_cast<float>(fields | 0x7f800000);
  return half & 0x8000 ? -size : size;
}

float from_bfloat(std::uint16_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16); }

template <typename To, typename From>
To cast_element(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, std::int64_t>) {
    // C++ leaves values out of range undefined.
    if (std::isnan(value)) return 0;
    if (std::abs(value) >= 0x1p63) return value > 0 ? INT64_MAX : INT64_MIN;
  }
  return static_cast<To>(value);
}

template <typename From, typename To>
void cast_all(const std::byte* from, To* to, std::int64_t count) {
  const auto* values = reinterpret_cast<const From*>(from);
  for (std::int64_t i = 0; i < count; ++i) to[i] = cast_element<To>(values[i]);
}

template <typename Wide>
void widen(const Tensor& from, Wide* to) {
  assert(from.has_data());
  const std::int64_t count = from.count();
  const auto* halves = reinterpret_cast<const std::uint16_t*>(from.data());
  switch (from.element()) {
    case DataType::f16:
      for (std::int64_t i = 0; i < count; ++i) to[i] = cast_element<Wide>(from_half(halves[i]));
      return;
    case DataType::bf16:
      for (std::int64_t i = 0; i < count; ++i) to[i] = cast_element<Wide>(from_bfloat(halves[i]));
      return;
    case DataType::f32:
      return cast_all<float>(from.data(), to, count);
    case DataType::f64:
      return cast_all<double>(from.data(), to, count);
    case DataType::boolean:
    case DataType::u8:
      return cast_all<std::uint8_t>(from.data(), to, count);
    case DataType::s8:
      return cast_all<std::int8_t>(from.data(), to, count);
    case DataType::u16:
      return cast_all<std::uint16_t>(from.data(), to, count);
    case DataType::s16:
      return cast_all<std::int16_t>(from.data(), to, count);
    case DataType::u32:
      return cast_all<std::uint32_t>(from.data(), to, count);
    case DataType::s32:
      return cast_all<std::int32_t>(from.data(), to, count);
    case DataType::u64:
      return cast_all<std::uint64_t>(from.data(), to, count);
    case DataType::s64:
      return cast_all<std::int64_t>(from.data(), to, count);
  }
}

// Keeping the low bits serves signed and unsigned types alike.
template <typename Bits>
void narrow(const Tensor& from, Tensor& to) {
  cast_all<std::int64_t>(from.converted(DataType::s64).data(), reinterpret_cast<Bits*>(to.data()),
                         to.count());
}

}  // namespace

void convert(const Tensor& from, Tensor& to) {
  assert(from.count() == to.count());
  if (from.element() == to.element()) {
    if (from.data() != to.data()) std::memcpy(to.data(), from.data(), to.type().bytes());
    return;
  }
  assert(to.element() != DataType::f16 && to.element() != DataType::bf16);
  if (to.element() == DataType::f32) return widen(from, to.as<float>().data());
  if (to.element() == DataType::f64) return widen(from, to.as<double>().data());
  if (to.element() == DataType::boolean) {
    return cast_all<float>(from.converted(DataType::f32).data(), to.as<bool>().data(), to.count());
  }
  switch (size_of(to.element())) {
    case 1:
      return narrow<std::uint8_t>(from, to);
    case 2:
      return narrow<std::uint16_t>(from, to);
    case 4:
      return narrow<std::uint32_t>(from, to);
    default:
      return widen(from, reinterpret_cast<std::int64_t*>(to.data()));
  }
}

Tensor Tensor::converted(DataType element) const {
  if (element == type_.element) return *this;
  Tensor result(element, shape());
  convert(*this, result);
  return result;
}

std::vector<float> Tensor::floats() const {
  std::vector<float> values(count());
  widen(*this, values.data());
  return values;
}

std::vector<std::int64_t> Tensor::integers() const {
  std::vector<std::int64_t> values(count());
  widen(*this, values.data());
  return values;
}

}  // namespace spotter::engine
