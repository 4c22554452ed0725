#pragma once

#include <memory>
#include <span>

#include "engine/graph/tensor.h"
#include "engine/runtime/table.h"

namespace spotter::engine {

class Arena;
struct Plan;

// What a run gave, valid until the next one. Of a table (CompileOptions::table), a run may have computed only
// each entry's best score, and then the rest is computed here as it is asked for, with the same bits.
class Results {
 public:
  Results(const Plan& plan, const Arena& arena);
  ~Results();

  // In ONNX's layout.
  std::span<const Tensor> outputs();
  // The entries that have a score of `floor` or more, and maybe others. Null where outputs() costs nothing.
  const Entries* entries(float floor);

  // For whoever runs the plan: all of its steps have run again, or just those ahead of the tail.
  void renew(bool with_tail);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::engine
