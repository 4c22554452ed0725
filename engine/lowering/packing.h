#pragma once

#include <cstdint>
#include <vector>

#include "engine/kernels/dense.h"

namespace spotter::engine {

constexpr int values_per_group(Product product) { return product == Product::floats ? 1 : 4; }

// The weights of one block of a dense layer, on their way to the form that its kernel reads. A slot is
// one value of one group.
class WeightMatrix {
 public:
  WeightMatrix(Product product, int groups, int columns);

  // The lane's sum gains weight * (input - zero).
  void add(int slot, size_t lane, float weight, int zero) {
    values_[(slot / per_group_ * lanes_ + lane) * per_group_ + slot % per_group_] += weight;
    initial_sums_[lane] -= static_cast<std::uint32_t>(zero == 0 ? 0 : zero * static_cast<int>(weight));
  }

  // Writes the initial sums and the weights, and lists the groups that they are for. A group of zeros is
  // left out, and one whose weights are too large for the kernel is listed more than once.
  std::vector<int> pack(std::vector<std::byte>& bytes);

 private:
  void take_group(float* weights, std::vector<std::byte>& bytes) const;

  Product product_;
  unsigned per_group_;
  size_t lanes_;
  std::vector<float> values_;
  std::vector<std::uint32_t> initial_sums_;
};

}  // namespace spotter::engine
