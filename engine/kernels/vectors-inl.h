// Vector types and the few operations that Highway lacks, once for each target.
#if defined(SPOTTER_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPOTTER_VECTORS_INL_H
#undef SPOTTER_VECTORS_INL_H
#else
#define SPOTTER_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "engine/kernels/tile.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<std::int32_t> kI32;
constexpr hn::ScalableTag<std::int16_t> kI16;
constexpr hn::ScalableTag<std::uint8_t> kU8;
using Floats = hn::Vec<decltype(kF32)>;
using Ints = hn::Vec<decltype(kI32)>;
using Bytes = hn::Vec<decltype(kU8)>;

constexpr int kWidth = hn::MaxLanes(kF32);
constexpr int kVectorsPerColumn = kLanes / kWidth;
constexpr bool kAvx512 = kWidth == 16;

HWY_INLINE Floats splat(float value) { return hn::Set(kF32, value); }
HWY_INLINE Floats load_floats(const void* from) { return hn::LoadU(kF32, static_cast<const float*>(from)); }
HWY_INLINE Ints load_ints(const void* from) { return hn::BitCast(kI32, load_floats(from)); }

template <typename Vector>
HWY_INLINE void store(Vector value, void* to) {
  hn::StoreU(hn::BitCast(kF32, value), kF32, static_cast<float*>(to));
}

HWY_INLINE Ints widen_bytes(const std::byte* from) {
  const hn::Rebind<std::uint8_t, decltype(kI32)> narrow;
  return hn::PromoteTo(kI32, hn::LoadU(narrow, reinterpret_cast<const std::uint8_t*>(from)));
}

// A vector of stored activations, which are bytes or floats.
template <typename Element>
HWY_INLINE Floats load_as_floats(const std::byte* from) {
  if constexpr (sizeof(Element) == 1) return hn::ConvertTo(kF32, widen_bytes(from));
  return load_floats(from);
}

// Four vectors of values below 2^31, rounded and saturated to bytes, in order.
HWY_INLINE Bytes round_to_bytes(const Floats* v) {
#if HWY_TARGET == HWY_AVX3
  const auto low = _mm512_packs_epi32(_mm512_cvtps_epi32(v[0].raw), _mm512_cvtps_epi32(v[1].raw));
  const auto high = _mm512_packs_epi32(_mm512_cvtps_epi32(v[2].raw), _mm512_cvtps_epi32(v[3].raw));
  const auto order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return Bytes{_mm512_permutexvar_epi32(order, _mm512_packus_epi16(low, high))};
#elif HWY_TARGET == HWY_AVX2
  const auto low = _mm256_packs_epi32(_mm256_cvtps_epi32(v[0].raw), _mm256_cvtps_epi32(v[1].raw));
  const auto high = _mm256_packs_epi32(_mm256_cvtps_epi32(v[2].raw), _mm256_cvtps_epi32(v[3].raw));
  const auto order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  return Bytes{_mm256_permutevar8x32_epi32(_mm256_packus_epi16(low, high), order)};
#else
  const hn::Half<decltype(kU8)> half;
  const auto low = hn::ReorderDemote2To(kI16, hn::NearestInt(v[0]), hn::NearestInt(v[1]));
  const auto high = hn::ReorderDemote2To(kI16, hn::NearestInt(v[2]), hn::NearestInt(v[3]));
  return hn::Combine(kU8, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

template <Storage To>
HWY_INLINE void store_column(const Floats* values, std::byte* to) {
  std::uint16_t bits = 0;
  SPOTTER_EACH(v, kVectorsPerColumn) {
    if constexpr (To == Storage::floats) {
      store(values[v], to + v * kWidth * 4);
    } else if constexpr (To == Storage::halves) {
      // To the nearest. An unused lane may hold a NaN, which a weight of zero would not cancel.
      const Floats number = hn::IfThenElseZero(hn::Eq(values[v], values[v]), values[v]);
      const Floats nudged = hn::BitCast(kF32, hn::Add(hn::BitCast(kI32, number), hn::Set(kI32, 0x8000)));
      const hn::Rebind<hwy::bfloat16_t, decltype(kF32)> halves;
      hn::StoreU(hn::DemoteTo(halves, nudged), halves, reinterpret_cast<hwy::bfloat16_t*>(to) + v * kWidth);
    } else {
      std::uint16_t part[4] = {};
      hn::StoreMaskBits(kF32, hn::Gt(values[v], splat(0)), reinterpret_cast<std::uint8_t*>(part));
      bits |= part[0] << v * kWidth;
    }
  }
  if constexpr (To == Storage::bits) std::memcpy(to, &bits, sizeof bits);
}

// Splits a vector evenly over `Cells` cells, last cell first: where a list repeats its last pointer,
// the real cell is written last.
template <int Cells, typename Tag>
HWY_INLINE void store_over_cells(Tag tag, hn::Vec<Tag> bytes, std::byte* const* cells, size_t offset) {
  if constexpr (Cells == 1) {
    hn::StoreU(bytes, tag, reinterpret_cast<std::uint8_t*>(cells[0] + offset));
  } else {
    const hn::Half<Tag> half;
    store_over_cells<Cells / 2>(half, hn::UpperHalf(half, bytes), cells + Cells / 2, offset);
    store_over_cells<Cells / 2>(half, hn::LowerHalf(half, bytes), cells, offset);
  }
}

// sum + the products of neighbouring 16-bit pairs.
HWY_INLINE Ints add_word_products(Ints sum, Ints a, Ints b) {
  Ints odd = hn::Zero(kI32);
  const Ints even =
      hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b), hn::Zero(kI32), odd);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(even, odd));
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// sum + four products of unsigned and signed bytes. Assembly lets one target serve CPUs with and
// without VNNI; the caller checks which it has.
HWY_INLINE Ints add_byte_products(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "vm"(signed_bytes.raw));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(unsigned_bytes.raw), "xm"(signed_bytes.raw));
#endif
  return sum;
}

// The same without VNNI. Each pair of products saturates at 16 bits, so the weights must rule that out.
HWY_INLINE Ints add_small_byte_products(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
  Ints pairs;
  asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(pairs.raw)
      : "v"(unsigned_bytes.raw), "vm"(signed_bytes.raw), "vm"(hn::Set(kI16, 1).raw));
  return sum;
}
#endif

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
