#include "engine/plan/copy_step.h"

namespace spotter::engine {

void CopyStep::copy(const Context& context, const Piece& piece) const {
  share_range(context.team, piece.copy.slabs(), 2, [&](std::int64_t first, std::int64_t last) {
    piece.copy.copy(context.origins[piece.from] + piece.from_offset,
                    context.origins[writes[0]] + piece.to_offset, first, last);
  });
}

void CopyStep::copy(const Context& context, const Piece& piece, const Run& pixels) const {
  const auto [rows, across, lanes] = *piece.picture;
  copy_plane(
      context.origins[piece.from] + piece.from_offset + pixels.y * rows.from_stride +
          pixels.x * across.from_stride,
      context.origins[writes[0]] + piece.to_offset + pixels.y * rows.to_stride + pixels.x * across.to_stride,
      {pixels.count, across.from_stride, across.to_stride}, lanes,
      size_of(context.buffers[writes[0]].element));
}

void CopyStep::run(const Context& context) const {
  for (const Piece& piece : pieces) copy(context, piece);
  if (!flips) return;
  for (std::byte& byte : std::span(context.origins[writes[0]], context.buffers[writes[0]].bytes()))
    byte ^= std::byte{0x80};
}

}  // namespace spotter::engine
