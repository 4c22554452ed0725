#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/lowering/value.h"
#include "engine/plan/pages.h"
#include "engine/plan/plan.h"

namespace spotter::engine {

// The plan under construction, and the value of each tensor so far.
class Builder {
 public:
  Builder(const Graph& graph, const CompileOptions& options);

  // Null unless the tensor is known before the first run, as dequantized weights are.
  const Tensor* constant(const std::string& tensor);
  bool is_constant(const std::string& tensor) const;
  // For shape functions: constants have their data, and other inputs only a type.
  std::vector<Tensor> inputs_of(const Node& node);

  // Begins a node. Gives false if it has only constant inputs, and so needs no step.
  bool begin(const Node& node);
  // Later steps bear this name.
  void attribute_to(const Node& node) { node_ = &node; }
  const Node& node() const { return *node_; }
  const Value& value(const std::string& tensor);
  void set(const std::string& tensor, Value value) { values_.insert_or_assign(tensor, std::move(value)); }
  // Sets the node's first output, and gives true.
  bool yield(Value value);

  const Buffer& buffer(int index) const { return plan.buffers[index]; }
  const Buffer& buffer(const Lane& lane) const { return buffer(lane.source.buffer); }
  int add_buffer(Buffer buffer);
  Strided add_array(DataType element, const Layout& layout);
  Strided add_constant(const Tensor& tensor);

  // With the node's name and shape filled in.
  StepInfo describe_step(const std::string& operation, const std::string& kernel) const;
  // The step's place in the plan.
  int add_step(std::unique_ptr<Step> step);
  // These two fill in the types.
  void add_step(std::unique_ptr<Step> step, const std::vector<int>& writes);
  void add_step(StepInfo info, std::vector<int> reads, const std::vector<int>& writes,
                std::function<void(const Context&)> work);
  void add_written(int step, int buffer);
  // The step that writes the buffer, or -1 for inputs and constants.
  int writer(int buffer) const;

  const Graph& graph;
  const CompileOptions& options;
  const Wiring wiring;
  Plan plan;
  WeightStore weights;
  // The tensors that are kept as bits.
  std::set<std::string> bits;
  // How the buffers that layers stored came about.
  std::map<int, Pending> origins;

 private:
  const Node* node_ = nullptr;
  std::map<std::string, Value> values_;
  std::map<std::string, Tensor> computed_;  // constants, which have no data until they are asked for
  std::map<int, int> writers_;
};

std::vector<const Tensor*> pointers_to(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace spotter::engine
