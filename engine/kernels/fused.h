#pragma once

#include "engine/kernels/dense.h"
#include "engine/kernels/finish.h"

namespace spotter::engine {

// A dense block whose sums never leave the registers. It gives the same bits as the two kernels in turn.
using FusedKernel = void (*)(const DenseBlock& block, const CellList* lists, int cells, const Finish& finish,
                             int first_column, const CellList& outputs);

// Null for all but thin 8-bit layers on AVX-512 VNNI. With more groups, fusing gains nothing.
FusedKernel fused_kernel(Isa isa, Product product, int columns, std::span<const int> groups,
                         const Finish& finish);

}  // namespace spotter::engine
