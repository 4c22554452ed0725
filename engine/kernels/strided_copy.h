#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace spotter::engine {

// A copy between two layouts of the same array: a transposition, a slice, a part of a concatenation.
class StridedCopy {
 public:
  struct Axis {
    std::int64_t size;
    std::int64_t from_stride;  // in bytes
    std::int64_t to_stride;
  };

  StridedCopy(std::vector<Axis> axes, size_t element_bytes);

  // The copy falls into slabs of a few kilobytes, which threads may share.
  std::int64_t slabs() const;
  void copy(const std::byte* from, std::byte* to, std::int64_t first_slab, std::int64_t last_slab) const;

  // Where the byte at `to` in the destination comes from, unless the copy does not write it.
  std::optional<std::int64_t> source_of(std::int64_t to) const;

 private:
  std::vector<Axis> axes_;  // all that are not within an item, outermost in the destination first
  std::vector<Axis> outer_;
  Axis rows_{1, 0, 0};
  Axis columns_{1, 0, 0};
  std::int64_t rows_per_slab_;
  size_t item_bytes_;  // contiguous on both sides
};

// A copy along two axes, with nothing prepared.
void copy_plane(const std::byte* from, std::byte* to, StridedCopy::Axis outer, StridedCopy::Axis inner,
                size_t item_bytes);

}  // namespace spotter::engine
