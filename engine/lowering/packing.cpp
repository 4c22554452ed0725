#include "engine/lowering/packing.h"

#include <algorithm>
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

WeightMatrix::WeightMatrix(Product product, int groups, int columns)
    : product_(product),
      per_group_(values_per_group(product)),
      lanes_(columns * kLanes),
      values_(groups * lanes_ * per_group_),
      initial_sums_(lanes_) {}

// Moves as much of the weights as the kernel can take to `bytes`.
void WeightMatrix::take_group(float* weights, std::vector<std::byte>& bytes) const {
  const size_t count = lanes_ * per_group_;
  if (product_ == Product::floats) {
    std::copy_n(weights, count, append<float>(bytes, count));
    std::fill_n(weights, count, 0);
  } else if (product_ == Product::words) {
    auto* words = append<std::int16_t>(bytes, count);
    for (size_t i = 0; i < count; ++i) {
      const auto part = static_cast<std::int16_t>(std::clamp(weights[i], -16384.0F, 16384.0F));
      words[i / 64 * 64 + i % 2 * 32 + i % 64 / 2] = part;
      weights[i] -= part;
    }
  } else {
    auto* narrow = append<std::int8_t>(bytes, count);
    for (size_t i = 0; i < count; i += 2) {
      const int first = std::clamp(static_cast<int>(weights[i]), -128, 127);
      int second = std::clamp(static_cast<int>(weights[i + 1]), -128, 127);
      // 255 * 128 is the most that a pair of products may add up to.
      if (product_ == Product::small_bytes)
        second = std::clamp(second, -128 - std::min(first, 0), 128 - std::max(first, 0));
      weights[i] -= narrow[i] = static_cast<std::int8_t>(first);
      weights[i + 1] -= narrow[i + 1] = static_cast<std::int8_t>(second);
    }
  }
}

std::vector<int> WeightMatrix::pack(std::vector<std::byte>& bytes) {
  bytes.reserve((values_.size() / per_group_ + lanes_) * 4);
  std::ranges::copy(initial_sums_, append<std::uint32_t>(bytes, lanes_));
  std::vector<int> groups;
  const size_t size = lanes_ * per_group_;
  for (size_t group = 0; group * size < values_.size(); ++group) {
    const std::span weights(&values_[group * size], size);
    while (std::ranges::any_of(weights, [](float weight) { return weight != 0; })) {
      take_group(weights.data(), bytes);
      groups.push_back(static_cast<int>(group));
    }
  }
  return groups;
}

}  // namespace spotter::engine
