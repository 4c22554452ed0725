#pragma once

#include "engine/graph/graph.h"

namespace spotter::engine {

// A prepared graph of convolutions, joins, pools and reshapes, with awkward sizes. Its one input is a
// picture. With `quantized`, most tensors pass through one of the QDQ forms.
Graph random_network(unsigned seed, bool quantized, std::int64_t input_channels = 0,
                     std::int64_t least_size = 3);

}  // namespace spotter::engine
