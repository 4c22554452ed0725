#pragma once

#include <optional>
#include <vector>

#include "engine/kernels/activation.h"
#include "engine/kernels/tile.h"

namespace spotter::engine {

// One thing that happens to a sum on its way out. `scale` and `offset` have a value for each lane.
struct Stage {
  enum class Kind {
    affine,    // v * scale + offset
    add,       // v + operand * scale
    multiply,  // v * (operand * scale + offset)
    slope,     // v * scale where v is negative
    activate,
  };

  Kind kind = Kind::affine;
  std::vector<float> scale;
  std::vector<float> offset;
  Activation activation;

  // The operand: the list that has its cells, and where in a cell each column lies.
  int list = 0;
  bool operand_is_bytes = false;
  std::vector<std::int32_t> columns;
};

// The way from a tile of sums to stored activations. The first stage is affine.
struct Finish {
  std::vector<Stage> stages;
  bool integer_sums = false;
  Storage storage = Storage::floats;
  // The last affine stage has positive scales, and no result on its way to a byte is past 2^31.
  bool tame = false;
  // Stands in for the one activation.
  std::optional<Curve> curve;
};

// A tame finish of the form affine, [operand], [activate, [add], [affine]].
struct OnePass {
  enum class Operand { none, added_before, added_after, multiplied };

  Operand operand = Operand::none;
  bool linear = true;
  Activation::Kind activation = Activation::Kind::clamp;
};

std::optional<OnePass> one_pass_form(const Finish& finish);

struct FinishJob {
  const Tile& sums;
  Tile& scratch;
  int first_column;
  int columns;
  int cells;
  const CellList* lists;
  const CellList& outputs;
};

using FinishKernel = void (*)(const Finish& finish, const FinishJob& job);

FinishKernel finish_kernel(Isa isa, const Finish& finish);
// Null unless the finish is a common one, which takes one pass. Any other takes a pass for each stage.
FinishKernel one_pass_kernel(Isa isa, const Finish& finish);

}  // namespace spotter::engine
