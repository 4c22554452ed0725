#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace spotter::engine {

// One bit for each cell of a picture.
class Mask {
 public:
  using Row = std::span<std::uint64_t>;

  Mask() = default;
  Mask(int height, int width)
      : height_(height), width_(width), words_((width + 63) / 64), bits_(height * words_) {}

  int height() const { return height_; }
  int width() const { return width_; }
  Row row(int y) { return {&bits_[y * words_], words_}; }
  // All rows, one after the other.
  Row words() { return bits_; }
  void clear() { std::ranges::fill(bits_, 0); }
  // The ends are exclusive, and may lie outside.
  void set(int top, int bottom, int left, int right) {
    for (int y = std::max(top, 0); y < std::min(bottom, height_); ++y)
      set(row(y), std::max(left, 0), std::min(right, width_));
  }

  static void set(Row row, int first, int end) {
    for (; first < end; first = (first | 63) + 1) {
      row[first / 64] |= ~std::uint64_t{0} >> (64 - std::min(end - first, 64)) << (first % 64);
    }
  }

  // Calls visit(first, count) for each stretch of set bits, which ends with its word at the latest.
  template <typename Visit>
  static void for_each_stretch(Row row, const Visit& visit) {
    for (size_t i = 0; i < row.size(); ++i) {
      for (std::uint64_t word = row[i]; word != 0; word &= (word | (word - 1)) + 1) {
        const int first = std::countr_zero(word);
        visit(static_cast<int>(i * 64) + first, std::countr_one(word >> first));
      }
    }
  }

 private:
  int height_ = 0;
  int width_ = 0;
  size_t words_ = 0;
  std::vector<std::uint64_t> bits_;
};

}  // namespace spotter::engine
