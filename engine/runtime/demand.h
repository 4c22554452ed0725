#pragma once

#include <vector>

#include "engine/plan/mask.h"
#include "engine/plan/plan.h"

namespace spotter::engine {

// Runs just as much of a plan's tail as some pixels of its buffers need.
class Demand {
 public:
  explicit Demand(const Plan& plan);

  // The ends are exclusive, and may lie outside.
  void want(int buffer, RowRange rows, int left, int right);
  void want_all(int buffer);
  // Computes what was wanted, and forgets it.
  void meet(const Context& context);

 private:
  struct Work {
    const Step* step = nullptr;
    const CellStep* layer = nullptr;  // the step, if it is one
    const CopyStep* copy = nullptr;
    bool wanted = false;
    bool whole = false;
    Mask cells;  // of a layer
  };

  Work* writer_of(int buffer);
  void want_bytes(int buffer, std::int64_t first, std::int64_t end);
  void want_inputs(Work& work);

  const Buffers& buffers_;
  std::vector<Work> works_;   // for each step of the tail, but for the one that joins the table
  std::vector<int> writers_;  // for each buffer, among those, or -1
};

}  // namespace spotter::engine
