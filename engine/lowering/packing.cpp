#include "engine/lowering/packing.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace spotter::engine {
namespace {

template <typename T>
T* append(std::vector<std::byte>& bytes, size_t count) {
  bytes.resize(bytes.size() + count * sizeof(T));
  return reinterpret_cast<T*>(bytes.data() + bytes.size()) - count;
}

}  // namespace

WeightMatrix::WeightMatrix(Product product, int groups, std::vector<bool> used)
    : product_(product),
      per_group_(values_per_group(product)),
      group_shift_(std::countr_zero<unsigned>(per_group_)),
      used_(std::move(used)),
      values_(groups * used_.size() * per_group_),
      initial_sums_(used_.size()) {}

void WeightMatrix::take_bytes(float* weights, std::vector<std::byte>& bytes) const {
  const size_t count = used_.size() * per_group_;
  auto* narrow = append<std::int8_t>(bytes, count);
  for (size_t i = 0; i < count; i += 2) {
    const int first = std::clamp(static_cast<int>(weights[i]), -128, 127);
    int second = std::clamp(static_cast<int>(weights[i + 1]), -128, 127);
    // 255 * 128 is the most that a pair of products may add up to.
    if (product_ == Product::small_bytes)
      second = std::clamp(second, -128 - std::min(first, 0), 128 - std::max(first, 0));
    narrow[i] = static_cast<std::int8_t>(first);
    narrow[i + 1] = static_cast<std::int8_t>(second);
    weights[i] -= first;
    weights[i + 1] -= second;
  }
}

// With a set bit for each weight of -1, the bits that differ number sum(weight * bit) + those weights.
void WeightMatrix::take_bits(float* weights, std::vector<std::byte>& bytes) {
  const size_t words_per_column = weight_bytes_per_column(product_) / 4;
  auto* words = append<std::uint32_t>(bytes, used_.size() / kLanes * words_per_column);
  for (size_t lane = 0; lane < used_.size(); ++lane) {
    std::uint32_t* word = words + lane / kLanes * words_per_column + lane % kLanes;
    for (int bit = 0; bit < 32; ++bit, ++weights) {
      if (*weights == 0) continue;
      if (product_ == Product::masked_bits) word[kLanes] |= 1U << bit;
      if (*weights < 0) word[0] |= 1U << bit;
      *weights -= *weights < 0 ? -1 : 1;
    }
    initial_sums_[lane] -= std::popcount(word[0]);
  }
}

// Moves as much of the weights as the kernel can take to `bytes`.
void WeightMatrix::take_group(float* weights, std::vector<std::byte>& bytes) {
  const size_t count = used_.size() * per_group_;
  if (per_group_ == 32) return take_bits(weights, bytes);
  if (product_ == Product::bytes || product_ == Product::small_bytes) return take_bytes(weights, bytes);
  if (product_ == Product::words) {
    auto* words = append<std::int16_t>(bytes, count);
    for (size_t i = 0; i < count; ++i) {
      const auto part = static_cast<std::int16_t>(std::clamp(weights[i], -16384.0F, 16384.0F));
      words[i / 64 * 64 + i % 2 * 32 + i % 64 / 2] = part;
      weights[i] -= part;
    }
    return;
  }
  if (product_ == Product::floats) {
    std::copy_n(weights, count, append<float>(bytes, count));
  } else {
    std::transform(weights, weights + count, append<std::uint16_t>(bytes, count),
                   [](float weight) { return (std::bit_cast<std::uint32_t>(weight) + 0x8000) >> 16; });
  }
  std::fill_n(weights, count, 0);
}

std::vector<int> WeightMatrix::pack(std::vector<std::byte>& bytes) {
  const size_t lanes = used_.size();
  for (size_t i = 0; product_ == Product::bits && i < values_.size(); ++i) {
    if (used_[i / 32 % lanes] && std::abs(values_[i]) != 1) product_ = Product::masked_bits;
  }
  bytes.reserve((values_.size() / per_group_ + lanes) * 4);
  bytes.resize(lanes * 4);
  std::vector<int> groups;
  const size_t size = lanes * per_group_;
  for (size_t group = 0; group * size < values_.size(); ++group) {
    const std::span weights(&values_[group * size], size);
    while (std::ranges::any_of(weights, [](float weight) { return weight != 0; })) {
      take_group(weights.data(), bytes);
      groups.push_back(static_cast<int>(group));
    }
  }
  std::memcpy(bytes.data(), initial_sums_.data(), lanes * 4);
  return groups;
}

}  // namespace spotter::engine
