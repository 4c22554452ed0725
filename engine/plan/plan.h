#pragma once

#include <memory>
#include <vector>

#include "engine/plan/step.h"
#include "engine/plan/tail.h"

namespace spotter::engine {

// Where an input or an output of the graph lies.
struct Port {
  int buffer = 0;
  std::int64_t offset = 0;
};

// Where each buffer's first pixel lies in one block of memory.
struct MemoryMap {
  std::vector<size_t> origins;
  size_t bytes = 0;
  size_t busy_bytes = 0;  // only the tail uses those past them
};

struct Plan {
  Isa isa = Isa::portable;
  Buffers buffers;
  std::vector<std::unique_ptr<Step>> steps;
  std::vector<StepInfo> step_infos;
  std::unique_ptr<const Tail> tail;
  // What has to run for each input: the steps before the tail and its screens, or else all steps.
  std::vector<const Step*> steps_ahead;

  bool takes_pixels = false;
  std::vector<TensorType> input_types;
  std::vector<TensorType> output_types;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  MemoryMap memory;
};

// Drops the work that no output needs, settles the steps and maps the memory.
void complete(Plan& plan, const std::optional<Table>& table);

// Buffers whose lives do not overlap share memory, except for those that are `kept`.
MemoryMap map_memory(const Plan& plan, const std::vector<bool>& kept);

// A block of memory for a plan, with its constants in place.
class Arena {
 public:
  Arena(const Plan& plan, const MemoryMap& map);

  std::span<std::byte* const> origins() const { return origins_; }
  std::vector<Tensor> tensors(const std::vector<Port>& ports, const std::vector<TensorType>& types) const;

 private:
  std::shared_ptr<std::byte> block_;
  std::vector<std::byte*> origins_;
};

}  // namespace spotter::engine
