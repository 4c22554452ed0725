#include <bit>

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

// Without branches, which would be wrong half of the time. With `Overlap`, a cell is more than one vector,
// and its last vector overlaps the one before.
template <bool Overlap, typename Tag>
HWY_INLINE Commit commit_by(Tag tag, const std::uint8_t* fresh, std::uint8_t* held, int cells, size_t size,
                            int dead_band) {
  constexpr size_t kStep = hn::MaxLanes(Tag());
  const size_t last = Overlap ? size - kStep : 0;
  const auto distance = [&](size_t at) HWY_ATTR {
    const auto a = hn::LoadU(tag, fresh + at);
    const auto b = hn::LoadU(tag, held + at);
    return hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a));
  };
  Commit result;
  for (int cell = 0; cell < cells; ++cell, fresh += size, held += size) {
    auto most = distance(last);
    for (size_t at = 0; at < last; at += kStep) most = hn::Max(most, distance(at));
    const bool different = !hn::AllTrue(tag, hn::Eq(most, hn::Zero(tag)));
    const bool taken =
        !hn::AllTrue(tag, hn::Eq(hn::SaturatedSub(most, hn::Set(tag, dead_band)), hn::Zero(tag)));
    result.different |= static_cast<std::uint64_t>(different) << cell;
    result.taken |= static_cast<std::uint64_t>(taken) << cell;
  }
  fresh -= cells * size;
  held -= cells * size;
  for (std::uint64_t left = result.taken; left != 0; left &= left - 1) {
    const size_t first = std::countr_zero(left) * size;
    for (size_t at = first; at < first + last; at += kStep)
      hn::StoreU(hn::LoadU(tag, fresh + at), tag, held + at);
    hn::StoreU(hn::LoadU(tag, fresh + first + last), tag, held + first + last);
  }
  return result;
}

// With the widest vector that fits into a cell.
template <size_t Width>
HWY_INLINE Commit commit_within(const std::uint8_t* fresh, std::uint8_t* held, int cells, size_t size,
                                int dead_band) {
  const hn::CappedTag<std::uint8_t, Width> tag;
  if (size == Width) return commit_by<false>(tag, fresh, held, cells, size, dead_band);
  if constexpr (Width > 1) {
    if (size < Width)
      return commit_within < Width == 16 ? 1 : Width / 2 > (fresh, held, cells, size, dead_band);
  }
  return commit_by<true>(tag, fresh, held, cells, size, dead_band);
}

Commit commit_cells(const std::byte* fresh, std::byte* held, int cells, size_t size, int dead_band) {
  return commit_within<hn::MaxLanes(kU8)>(reinterpret_cast<const std::uint8_t*>(fresh),
                                          reinterpret_cast<std::uint8_t*>(held), cells, size, dead_band);
}

}  // namespace

CellKernels choose_cell_kernels() { return {list_cells, commit_cells}; }

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

CellKernels cell_kernels(Isa isa) { return SPOTTER_FOR_ISA(isa, choose_cell_kernels)(); }

}  // namespace spotter::engine
#endif
