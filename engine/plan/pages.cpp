#include "engine/plan/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "common/error.h"

namespace spotter::engine {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

std::shared_ptr<std::byte> zeroed_pages(size_t bytes, size_t busy_bytes) {
  const size_t mapped = bytes + kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("out of memory: the model asked for {} MiB more", bytes >> 20);
  std::byte* aligned =
      static_cast<std::byte*>(start) + (-reinterpret_cast<std::uintptr_t>(start) % kHugePage);
  madvise(aligned, busy_bytes, MADV_HUGEPAGE);
  return {aligned, [start, mapped](std::byte*) { munmap(start, mapped); }};
}

std::shared_ptr<const std::byte> WeightStore::add(std::span<const std::byte> weights) {
  if (!block_ || used_ + weights.size() > size_) {
    size_ = std::max(weights.size(), std::clamp(2 * size_, kHugePage / 8, 8 * kHugePage));
    block_ = zeroed_pages(size_, size_);
    used_ = 0;
  }
  std::byte* copy = block_.get() + used_;
  std::ranges::copy(weights, copy);
  used_ += (weights.size() + 63) / 64 * 64;
  return {block_, copy};
}

}  // namespace spotter::engine
