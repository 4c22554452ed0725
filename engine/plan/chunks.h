#pragma once

#include "engine/plan/cell_step.h"
#include "engine/plan/mask.h"

namespace spotter::engine {

// Calls visit(runs) with one chunk after another of the layer's cells whose bits are set in the mask. Fills
// the layer's margins first if there are any such cells, and gives their number.
template <typename Visit>
std::int64_t for_each_chunk(const CellStep& layer, const Context& context, Mask& mask, const Visit& visit) {
  Run* const runs = Workbench::of_this_thread().runs;
  std::int64_t total = 0;
  size_t count = 0;
  int cells = 0;
  const auto flush = [&] {
    if (total == 0) layer.fill_margins(context);
    visit(std::span<const Run>(runs, count));
    total += cells;
    count = cells = 0;
  };
  for (int y = 0; y < layer.height; ++y) {
    Mask::for_each_stretch(mask.row(y), [&](int x, int left) {
      for (int part = 0; left > 0; x += part, left -= part) {
        part = std::min(left, layer.chunk_cells() - cells);
        runs[count++] = {y, x, part};
        if ((cells += part) == layer.chunk_cells()) flush();
      }
    });
  }
  if (cells > 0) flush();
  return total;
}

}  // namespace spotter::engine
