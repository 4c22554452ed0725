#pragma once

#include <optional>
#include <vector>

#include "engine/kernels/strided_copy.h"
#include "engine/plan/step.h"
#include "engine/plan/sums.h"

namespace spotter::engine {

// Fills one array from pieces of frozen buffers.
class CopyStep : public Step {
 public:
  // Of a piece that has every pixel of its buffer.
  struct Picture {
    StridedCopy::Axis rows;
    StridedCopy::Axis pixels;
    StridedCopy::Axis lanes;
  };

  struct Piece {
    int from;
    std::int64_t from_offset;
    std::int64_t to_offset;
    StridedCopy copy;
    std::optional<Picture> picture;
  };

  void run(const Context& context) const override;

  // The parts of run(), for a caller that knows what has changed.
  void copy(const Context& context, const Piece& piece) const;
  void copy(const Context& context, const Piece& piece, const Run& pixels) const;

  std::vector<Piece> pieces;
  bool flips = false;  // bytes change between signed and stored
};

}  // namespace spotter::engine
