#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace spotter::engine {

// Memory straight from the kernel, in huge pages where it offers them. It goes back when it is freed.
// Only the first `busy_bytes` get huge pages, so that the rest takes memory just where it is used.
std::shared_ptr<std::byte> zeroed_pages(size_t bytes, size_t busy_bytes);

// Keeps a model's packed weights side by side, in the order of their use.
class WeightStore {
 public:
  // The copy is aligned to 64 bytes.
  std::shared_ptr<const std::byte> add(std::span<const std::byte> weights);

 private:
  std::shared_ptr<std::byte> block_;
  size_t size_ = 0;
  size_t used_ = 0;
};

}  // namespace spotter::engine
