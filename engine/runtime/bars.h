#pragma once

#include <array>
#include <vector>

#include "engine/plan/plan.h"

namespace spotter::engine {

// Runs a plan on a picture whose top or bottom rows are all alike, as letterbox bars are. Output rows that
// see nothing else are alike too, so each layer computes one of them and copies it.
class Bars {
 public:
  explicit Bars(const Plan& plan) : alike_(plan.buffers.size()) {}

  void find_in(int input, const Context& context);
  // Gives the number of rows computed, of a layer.
  int run(const Step& step, const Context& context);

 private:
  using Pair = std::array<RowRange, 2>;

  Pair alike_rows(const CellStep& layer, const Buffers& buffers) const;

  std::vector<Pair> alike_;  // for each buffer
};

}  // namespace spotter::engine
