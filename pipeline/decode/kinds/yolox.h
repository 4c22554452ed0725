#pragma once

#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {

// YOLOX's box: the centre's offset from the cell and the size's logarithm, both in strides.
inline Box yolox_box(std::span<const float> values, const Grid& grid, int cell) {
  const Point corner = grid.corner(cell);
  return centred_box(corner.x + values[0] * grid.stride, corner.y + values[1] * grid.stride,
                     std::exp(values[2]) * grid.stride, std::exp(values[3]) * grid.stride);
}

}  // namespace spotter::pipeline
