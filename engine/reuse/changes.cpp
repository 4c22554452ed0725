#include "engine/reuse/changes.h"

namespace spotter::engine {
namespace {

void add_bits(const std::uint64_t* from, std::uint64_t* to, std::int64_t words) {
#pragma omp simd
  for (std::int64_t i = 0; i < words; ++i) to[i] |= from[i];
}

// Sets the neighbours of set bits too. Bits past a row's last cell may get set.
void widen(Mask::Row row) {
  std::uint64_t before = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    const std::uint64_t own = row[i];
    row[i] |= own << 1 | own >> 1 | before >> 63 | (i + 1 < row.size() ? row[i + 1] << 63 : 0);
    before = own;
  }
}

// 64 bits from any place on.
std::uint64_t bits_from(const CellBits& bits, int first) {
  return bits[first / 64] >> first % 64 | bits[first / 64 + 1] << 1 << (63 - first % 64);
}

}  // namespace

void Changes::renew() {
  extent = Extent::all;
  for (Mask* mask : {&taken, &stale, &stale_near}) mask->clear();
}

void Changes::mark_taken(const Run& run) {
  Mask::set(taken.row(run.y), run.x, run.x + run.count);
  extent = Extent::some;
}

CellBits Changes::settle(std::span<const Run> runs, const Moves& moves, Zones* zones) {
  CellBits result{};
  std::uint64_t any_taken = 0;
  int first = 0;
  for (const Run run : runs) {
    const size_t word = &taken.row(run.y)[run.x / 64] - taken.words().data();
    const int shift = run.x % 64;
    const std::uint64_t own = ~std::uint64_t{0} >> (64 - run.count) << shift;
    const auto in_row = [&](const CellBits& bits) { return bits_from(bits, first) << shift & own; };
    const std::uint64_t moved = in_row(moves.any);
    const std::uint64_t past_near = in_row(moves.past_near);
    std::uint64_t take = in_row(moves.past_far);
    if (zones != nullptr)
      take |= (past_near & zones->near.words()[word]) | (moved & zones->exact.words()[word]);
    stale.words()[word] = (stale.words()[word] & ~own) | (moved & ~take);
    stale_near.words()[word] = (stale_near.words()[word] & ~own) | (past_near & ~take);
    taken.words()[word] |= take;
    any_taken |= take;
    result[first / 64] |= take >> shift << first % 64;
    result[first / 64 + 1] |= take >> shift >> 1 >> (63 - first % 64);
    first += run.count;
  }
  if (any_taken != 0) extent = Extent::some;
  return result;
}

void Changes::mark_overdue(Zones& zones) {
  const Mask::Row due = zones.due.words();
  const Mask::Row exact = zones.exact.words();
  const Mask::Row near = zones.near.words();
  const Mask::Row moved = stale.words();
  const Mask::Row past_near = stale_near.words();
#pragma omp simd
  for (size_t i = 0; i < due.size(); ++i) due[i] |= (moved[i] & exact[i]) | (past_near[i] & near[i]);
}

void Changes::mark_readers(const Reader& reader, Mask& due, Mask::Row line) {
  const auto [buffer, step_y, step_x, shift_y, shift_x] = reader.source;
  const Reach reach = reader.reach;
  const std::int64_t words = std::ssize(taken.row(0));
  const bool in_line = step_x == cell_pixels && shift_x == 0 && taken.width() == due.width();
  const bool pointwise = in_line && reach.left == 0 && reach.right == cell_pixels - 1;
  if (pointwise && step_y == 1 && shift_y == 0 && reach.top == 0 && reach.bottom == 0 &&
      taken.height() == due.height()) {
    return add_bits(taken.words().data(), due.words().data(), std::ssize(due.words()));
  }
  const bool even = in_line && cell_pixels == 1 && reach.left == -reach.right && reach.right <= 3;
  line = line.first(words);
  for (int y = 0; y < due.height(); ++y) {
    const int origin = y * step_y >> shift_y;
    const int first_row = std::max(origin + reach.top, 0);
    const int last_row = std::min(origin + reach.bottom, taken.height() - 1);
    std::uint64_t any = 0;
    for (std::int64_t i = 0; i < words; ++i) {
      std::uint64_t word = 0;
      for (int from = first_row; from <= last_row; ++from) word |= taken.row(from)[i];
      any |= line[i] = word;
    }
    if (any == 0) continue;
    const Mask::Row row = due.row(y);
    if (even) {
      for (int i = 0; i < reach.right; ++i) widen(line);
      line.back() &= ~std::uint64_t{0} >> (-due.width() & 63);
      for (std::int64_t i = 0; i < words; ++i) row[i] |= line[i];
      continue;
    }
    Mask::for_each_stretch(line, [&, step = step_x, shift = shift_x](int first, int count) {
      const int left = std::max(first * cell_pixels - reach.right, 0) << shift;
      const int right = std::max((first + count) * cell_pixels - reach.left, 0) << shift;
      Mask::set(row, divide_up(left, step), std::min(divide_up(right, step), due.width()));
    });
  }
}

}  // namespace spotter::engine
