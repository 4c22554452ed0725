#include <bit>
#include <cmath>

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

// Calls work(tag, overlap) with the widest vector that fits into a cell. With `overlap`, a cell is more than
// one vector, and its last vector may overlap the one before.
template <size_t Width = hn::MaxLanes(kU8), typename Work>
HWY_INLINE void with_vector_for(size_t size, const Work& work) {
  const hn::CappedTag<std::uint8_t, Width> tag;
  if (size == Width) return work(tag, std::false_type());
  if constexpr (Width > kLanes) {
    if (size < Width) return with_vector_for<Width / 2>(size, work);
  }
  work(tag, std::true_type());
}

template <typename Tag>
HWY_INLINE auto load_bytes(Tag tag, const std::byte* from) {
  return hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from));
}

HWY_INLINE void mark_larger(const std::int32_t* sums, int cells, int limit, CellBits& bits) {
  for (int first = 0; first < cells; first += 64) {
    std::uint64_t word = 0;
    SPOTTER_EACH(i, 64 / kWidth) {
      std::uint64_t part = 0;
      hn::StoreMaskBits(kI32, hn::Gt(load_ints(sums + first + i * kWidth), hn::Set(kI32, limit)),
                        reinterpret_cast<std::uint8_t*>(&part));
      word |= part << i * kWidth;
    }
    bits[first / 64] = word;
  }
}

void compare_cells(const std::byte* fresh, const CellList& held, int cells, size_t size, const Slack& slack,
                   Moves& moves) {
  std::int32_t sums[kMaxCells];
  std::fill_n(sums + (cells - 1) / 64 * 64, 64, 0);
  with_vector_for(size, [&](auto tag, auto overlap) HWY_ATTR {
    constexpr size_t kStep = hn::MaxLanes(decltype(tag)());
    const hn::Repartition<std::uint64_t, decltype(tag)> wide;
    const size_t last = overlap ? size - kStep : 0;
    const auto counted_before = hn::FirstN(tag, -last % kStep);
    const auto limit = hn::Set(tag, std::min(slack.one_byte, 255));
    for (int cell = 0; cell < cells; ++cell) {
      const auto distance = [&](size_t at) HWY_ATTR {
        const auto a = load_bytes(tag, fresh + cell * size + at);
        const auto b = load_bytes(tag, held.at[cell] + at);
        return hn::Sub(hn::Max(a, b), hn::Min(a, b));
      };
      auto most = distance(last);
      auto parts = hn::SumsOf8(overlap ? hn::IfThenZeroElse(counted_before, most) : most);
      for (size_t at = 0; at < last; at += kStep) {
        const auto next = distance(at);
        most = hn::Max(most, next);
        parts = hn::Add(parts, hn::SumsOf8(next));
      }
      // A byte that has moved too far outweighs any sum.
      parts = hn::Add(parts, hn::ShiftLeft<32>(hn::SumsOf8(hn::SaturatedSub(most, limit))));
      sums[cell] = static_cast<std::int32_t>(
          std::min<std::uint64_t>(hn::GetLane(hn::SumOfLanes(wide, parts)), INT32_MAX));
    }
  });
  mark_larger(sums, cells, 0, moves.any);
  mark_larger(sums, cells, slack.near_sum, moves.past_near);
  mark_larger(sums, cells, slack.far_sum, moves.past_far);
}

void take_cells(const std::byte* fresh, const CellList& held, const CellBits& taken, size_t size) {
  with_vector_for(size, [&](auto tag, auto overlap) HWY_ATTR {
    constexpr size_t kStep = hn::MaxLanes(decltype(tag)());
    const size_t last = overlap ? size - kStep : 0;
    for (size_t word = 0; word < taken.size(); ++word) {
      for (std::uint64_t left = taken[word]; left != 0; left &= left - 1) {
        const size_t cell = word * 64 + std::countr_zero(left);
        auto* to = reinterpret_cast<std::uint8_t*>(held.at[cell]);
        for (size_t at = 0; at < last; at += kStep)
          hn::StoreU(load_bytes(tag, fresh + cell * size + at), tag, to + at);
        hn::StoreU(load_bytes(tag, fresh + cell * size + last), tag, to + last);
      }
    }
  });
}

void find_peaks(const std::byte* from, int pixels, size_t size, int count, float* peaks) {
  const auto larger = [](Floats value, Floats most)
                          HWY_ATTR { return hn::IfThenElse(hn::Gt(value, most), value, most); };
  for (int pixel = 0; pixel < pixels; ++pixel, from += size) {
    const auto* values = reinterpret_cast<const float*>(from);
    float most = -INFINITY;
    if (count < kWidth) {
      for (int i = 0; i < count; ++i) most = std::max(most, values[i]);
    } else {
      Floats lanes = larger(load_floats(values + count - kWidth), splat(most));
      for (int i = 0; i < count - kWidth; i += kWidth) lanes = larger(load_floats(values + i), lanes);
      most = hn::GetLane(hn::MaxOfLanes(kF32, lanes));
    }
    peaks[pixel] = most;
  }
}

}  // namespace

CellKernels choose_cell_kernels() { return {list_cells, compare_cells, take_cells, find_peaks}; }

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

CellKernels cell_kernels(Isa isa) { return SPOTTER_FOR_ISA(isa, choose_cell_kernels)(); }

}  // namespace spotter::engine
#endif
