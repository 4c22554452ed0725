#pragma once

#include "engine/kernels/cells.h"
#include "engine/plan/mask.h"
#include "engine/plan/sums.h"

namespace spotter::engine {

// A tolerance's regions over the cells of all pictures of one size.
struct Zones {
  Mask near;
  Mask exact;
  Mask due;  // of the layer in hand
};

// What is known of a held buffer, cell by cell.
struct Changes {
  enum class Extent { nothing, some, all };

  Changes() = default;
  Changes(int height, int width, int pixels)
      : cell_pixels(pixels), taken(height, width), stale(height, width), stale_near(height, width) {}

  // All of it has been computed afresh.
  void renew();
  void mark_taken(const Run& run);
  // Notes how far the cells of `runs` have moved, and gives those to take on. Without zones, all are far.
  CellBits settle(std::span<const Run> runs, const Moves& moves, Zones* zones);
  // Sets the cells in zones.due that have kept back more than their zone allows now.
  void mark_overdue(Zones& zones);
  // Sets the cells in `due` that read a pixel which was taken on. `line` has room for a row of `taken`.
  void mark_readers(const Reader& reader, Mask& due, Mask::Row line);

  Extent extent = Extent::nothing;
  int cell_pixels = 1;
  Mask taken;       // in this run, where the extent is `some`
  Mask stale;       // a dead band has kept a difference back
  Mask stale_near;  // the far band has kept back more than the near one would
};

}  // namespace spotter::engine
