#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/tensor.h"

namespace spotter::engine {

struct Margins {
  int top = 0;
  int left = 0;
  int bottom = 0;
  int right = 0;

  bool operator==(const Margins&) const = default;
};

// Memory that steps read and write: rows of pixels, with margins that hold the padding of whichever
// step is reading. A tensor in any other layout is one large pixel.
struct Buffer {
  DataType element = DataType::f32;
  int height = 1;
  int width = 1;
  std::int64_t pixel_bytes = 0;
  Margins margins;
  bool frozen = false;  // a step relies on the margins as they are
  bool pinned = false;  // such as an input or a constant: its memory serves nothing else
  Tensor constant;

  // Another way to see a stretch of `parent`, from its first pixel on.
  int parent = -1;
  std::int64_t parent_offset = 0;

  std::int64_t row_bytes() const { return (margins.left + width + margins.right) * pixel_bytes; }
  std::int64_t first_pixel() const { return margins.top * row_bytes() + margins.left * pixel_bytes; }
  std::int64_t bytes() const { return (margins.top + height + margins.bottom) * row_bytes(); }
};

// In a buffer, booleans are packed.
inline int bits_of(DataType element) {
  return element == DataType::boolean ? 1 : 8 * static_cast<int>(size_of(element));
}
inline std::string_view stored_name(DataType element) {
  return element == DataType::boolean ? "bit" : to_string(element);
}

using Buffers = std::vector<Buffer>;

// The buffer that owns the memory.
inline int root_of(const Buffers& buffers, int buffer) {
  return buffers[buffer].parent < 0 ? buffer : buffers[buffer].parent;
}

inline int divide_down(int a, int b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }
inline int divide_up(int a, int b) { return divide_down(a + b - 1, b); }

// A byte relative to a pixel. Rows have no known length until the last margin has been asked for.
struct Place {
  int row = 0;
  std::int64_t byte = 0;

  std::int64_t in(const Buffer& buffer) const { return row * buffer.row_bytes() + byte; }
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

}  // namespace spotter::engine
