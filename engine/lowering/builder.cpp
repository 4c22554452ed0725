#include "engine/lowering/builder.h"

namespace spotter::engine {

Builder::Builder(const Graph& graph, const CompileOptions& options)
    : graph(graph), options(options), wiring(graph) {
  plan.isa = options.isa;
}

bool Builder::is_constant(const std::string& tensor) const {
  return graph.constant(tensor) != nullptr || computed_.contains(tensor);
}

const Tensor* Builder::constant(const std::string& tensor) {
  const auto found = computed_.find(tensor);
  if (found == computed_.end()) return graph.constant(tensor);
  if (!found->second.has_data()) {
    const Node& producer = *wiring.producer(tensor);
    const std::vector<Tensor> inputs = inputs_of(producer);
    const std::vector<Tensor> outputs = evaluate(producer, pointers_to(producer, inputs));
    for (size_t i = 0; i < outputs.size(); ++i) computed_[producer.outputs[i]] = outputs[i];
  }
  return &found->second;
}

std::vector<Tensor> Builder::inputs_of(const Node& node) {
  std::vector<Tensor> inputs;
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty()        ? Tensor()
                     : is_constant(name) ? *constant(name)
                                         : Tensor::placeholder(graph.type_of(name)));
  }
  return inputs;
}

std::vector<const Tensor*> pointers_to(const Node& node, const std::vector<Tensor>& inputs) {
  std::vector<const Tensor*> pointers;
  for (size_t i = 0; i < inputs.size(); ++i) pointers.push_back(node.has_input(i) ? &inputs[i] : nullptr);
  return pointers;
}

bool Builder::begin(const Node& node) {
  node_ = &node;
  if (!std::ranges::all_of(node.inputs,
                           [&](const auto& name) { return name.empty() || is_constant(name); })) {
    return true;
  }
  for (const std::string& output : node.outputs) {
    if (!output.empty()) computed_[output] = Tensor();
  }
  return false;
}

const Value& Builder::value(const std::string& tensor) {
  if (!values_.contains(tensor)) set(tensor, add_constant(*constant(tensor)));
  return values_.at(tensor);
}

bool Builder::yield(Value value) {
  if (auto* pending = std::get_if<Pending>(&value)) pending->nodes.push_back(node_->name);
  set(node_->outputs[0], std::move(value));
  return true;
}

int Builder::add_buffer(Buffer buffer) {
  plan.buffers.push_back(std::move(buffer));
  return static_cast<int>(plan.buffers.size()) - 1;
}

Strided Builder::add_array(DataType element, const Layout& layout) {
  const auto bytes = static_cast<std::int64_t>(TensorType{element, layout.shape}.bytes());
  return {add_buffer({.element = element, .pixel_bytes = bytes, .frozen = true}), 0, element, layout};
}

Strided Builder::add_constant(const Tensor& tensor) {
  Strided array = add_array(tensor.element(), Layout::row_major(tensor.shape()));
  plan.buffers[array.buffer].constant = tensor;
  plan.buffers[array.buffer].pinned = true;
  return array;
}

StepInfo Builder::describe_step(const std::string& operation, const std::string& kernel) const {
  return {.name = node_->name,
          .operation = operation,
          .nodes = {node_->name},
          .kernel = kernel,
          .precision = "fp32",
          .output_shape = graph.type_of(node_->outputs[0]).shape};
}

int Builder::add_step(std::unique_ptr<Step> step) {
  plan.steps.push_back(std::move(step));
  return static_cast<int>(plan.steps.size()) - 1;
}

void Builder::add_step(StepInfo info, std::vector<int> reads, const std::vector<int>& writes,
                       std::function<void(const Context&)> work) {
  auto step = std::make_unique<TensorStep>(std::move(work));
  step->info = std::move(info);
  step->reads = std::move(reads);
  add_step(std::move(step), writes);
}

void Builder::add_step(std::unique_ptr<Step> step, const std::vector<int>& writes) {
  const DataType input = buffer(step->reads.at(0)).element;
  step->info.input_type = to_string(input);
  step->info.output_type = to_string(buffer(writes.at(0)).element);
  if (input == DataType::u8 || input == DataType::s8) step->info.precision = "int8";
  const int position = add_step(std::move(step));
  for (const int written : writes) add_written(position, written);
}

void Builder::add_written(int step, int buffer) {
  plan.steps[step]->writes.push_back(buffer);
  writers_[buffer] = step;
}

int Builder::writer(int buffer) const {
  const auto found = writers_.find(root_of(plan.buffers, buffer));
  return found == writers_.end() ? -1 : found->second;
}

}  // namespace spotter::engine
