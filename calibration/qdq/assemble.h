#pragma once

#include "calibration/qdq/parameters.h"
#include "calibration/qdq/placement.h"

namespace spotter::calibration {

// The placement's graph in QDQ form, with the float graph's names for its nodes and tensors.
//
// Integer convolutions take one scale for all input channels, yet every channel has a step of its own:
//
//     x -> Mul(1 / step) -> QuantizeLinear(1) -> DequantizeLinear(1) -+-> views -> Conv(weights * step)
//                                                                     +-> Mul(step) -> other readers
engine::Graph assemble(const Placement& placement, const Parameters& parameters);

// For each channel of a stored tensor or a view.
std::vector<Coding> codings_of(const Placement& placement, const Parameters& parameters,
                               const Channels& channels);

}  // namespace spotter::calibration
