#pragma once

#include "engine/ops/operator.h"

namespace spotter::engine {

// What a Slice node takes, for every axis of its input, with negative and far-off bounds resolved.
struct SliceRange {
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> steps;
  Shape shape;
};

SliceRange slice_range(Inputs inputs);

}  // namespace spotter::engine
