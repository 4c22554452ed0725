#include "engine/kernels/cells.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cells_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/vectors-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

void list_cells(const Grid& grid, std::span<const Run> runs, CellList& cells) {
  const hn::ScalableTag<std::uint64_t> tag;
  constexpr int kStep = hn::MaxLanes(tag);
  std::uint64_t distances[kStep];
  for (int i = 0; i < kStep; ++i) distances[i] = i * grid.cell_bytes;
  const auto ramp = hn::LoadU(tag, distances);
  const auto step = hn::Set(tag, kStep * grid.cell_bytes);
  std::byte** next = cells.at;
  for (const Run run : runs) {
    std::byte* row = grid.origin + (run.y * grid.rows >> grid.shift_y) * grid.row_bytes;
    if (grid.shift_x != 0) {
      for (int i = 0; i < run.count; ++i) next[i] = row + ((run.x + i) >> grid.shift_x) * grid.cell_bytes;
    } else {
      auto at = hn::Add(ramp, hn::Set(tag, reinterpret_cast<std::uint64_t>(row + run.x * grid.cell_bytes)));
      for (int i = 0; i < run.count; i += kStep, at = hn::Add(at, step)) store(at, next + i);
    }
    next += run.count;
  }
  std::byte* const last = next[-1];
  for (int i = 0; i < kSpareCells; ++i) next[i] = last;
}

template <typename Tag>
HWY_INLINE auto distance(Tag tag, const std::byte* a, const std::byte* b) {
  const auto x = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(a));
  const auto y = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(b));
  return hn::Or(hn::SaturatedSub(x, y), hn::SaturatedSub(y, x));
}

template <typename Tag>
HWY_INLINE std::uint8_t largest_byte(Tag tag, hn::Vec<Tag> bytes) {
  if constexpr (hn::MaxLanes(Tag()) > 16) {
    const hn::Half<Tag> half;
    return largest_byte(half, hn::Max(hn::LowerHalf(half, bytes), hn::UpperHalf(half, bytes)));
  } else {
    bytes = hn::Max(bytes, hn::ShiftRightBytes<8>(tag, bytes));
    bytes = hn::Max(bytes, hn::ShiftRightBytes<4>(tag, bytes));
    bytes = hn::Max(bytes, hn::ShiftRightBytes<2>(tag, bytes));
    return hn::GetLane(hn::Max(bytes, hn::ShiftRightBytes<1>(tag, bytes)));
  }
}

// The last vector overlaps the one before it.
template <typename Tag>
HWY_INLINE void compare_by(Tag tag, const CellList& fresh, const CellList& held, int cells, size_t size,
                           std::uint8_t* largest) {
  constexpr size_t kStep = hn::MaxLanes(Tag());
  for (int cell = 0; cell < cells; ++cell) {
    const std::byte* a = fresh.at[cell];
    const std::byte* b = held.at[cell];
    auto most = distance(tag, a + size - kStep, b + size - kStep);
    for (size_t i = 0; i + kStep < size; i += kStep) most = hn::Max(most, distance(tag, a + i, b + i));
    largest[cell] = largest_byte(tag, most);
  }
}

void compare_cells(const CellList& fresh, const CellList& held, int cells, size_t size,
                   std::uint8_t* largest) {
  if (size >= hn::MaxLanes(kU8)) return compare_by(kU8, fresh, held, cells, size, largest);
  if (size >= 16) return compare_by(hn::Full128<std::uint8_t>(), fresh, held, cells, size, largest);
  for (int cell = 0; cell < cells; ++cell) {
    int most = 0;
    for (size_t i = 0; i < size; ++i) {
      most =
          std::max(most, std::abs(static_cast<int>(fresh.at[cell][i]) - static_cast<int>(held.at[cell][i])));
    }
    largest[cell] = most;
  }
}

}  // namespace

CellKernels choose_cell_kernels() { return {list_cells, compare_cells}; }

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

CellKernels cell_kernels(Isa isa) { return SPOTTER_FOR_ISA(isa, choose_cell_kernels)(); }

}  // namespace spotter::engine
#endif
