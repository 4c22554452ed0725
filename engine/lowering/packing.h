#pragma once

#include <cstdint>
#include <vector>

#include "engine/kernels/dense.h"

namespace spotter::engine {

constexpr int values_per_group(Product product) {
  if (product == Product::bits || product == Product::masked_bits) return 32;
  return product == Product::floats ? 1 : product == Product::halves ? 2 : 4;
}

// The weights of one block of a dense layer, on their way to the form that its kernel reads. A slot is
// one value of one group.
class WeightMatrix {
 public:
  // Only the `used` lanes need come out right.
  WeightMatrix(Product product, int groups, std::vector<bool> used);

  // The lane's sum gains weight * (input - zero).
  void add(int slot, size_t lane, float weight, int zero) {
    values_[(((slot >> group_shift_) * used_.size() + lane) << group_shift_) + (slot & (per_group_ - 1))] +=
        weight;
    initial_sums_[lane] -= static_cast<std::uint32_t>(zero == 0 ? 0 : zero * static_cast<int>(weight));
  }

  // Writes the initial sums and the weights, and lists the groups that they are for. A group of zeros is
  // left out, and one whose weights are too large for the kernel is listed more than once.
  std::vector<int> pack(std::vector<std::byte>& bytes);
  // After pack(), the one that the weights are for: bits need a mask if some do not count.
  Product product() const { return product_; }

 private:
  void take_group(float* weights, std::vector<std::byte>& bytes);
  void take_bytes(float* weights, std::vector<std::byte>& bytes) const;
  void take_bits(float* weights, std::vector<std::byte>& bytes);

  Product product_;
  int per_group_;
  int group_shift_;
  std::vector<bool> used_;
  std::vector<float> values_;
  std::vector<std::uint32_t> initial_sums_;
};

}  // namespace spotter::engine
