#pragma once

#include <cstring>
#include <memory>

#include "engine/ops/interpreter.h"
#include "engine/runtime/session.h"
#include "tests/support/graph_builder.h"

namespace spotter::engine {

// Runs twice, so that whatever the first run leaves in the memory can do harm.
inline std::vector<Tensor> run_compiled(const Graph& graph, std::span<const Tensor> inputs,
                                        const CompileOptions& options = {}, WorkerPool* pool = nullptr) {
  Session session(std::make_shared<const Model>(graph, options));
  for (size_t i = 0; i < inputs.size(); ++i) convert(inputs[i], session.input(i));
  session.run(pool);
  session.run(pool);
  std::vector<Tensor> outputs;
  for (const Tensor& output : session.outputs()) {
    outputs.emplace_back(output.type());
    std::memcpy(outputs.back().data(), output.data(), output.type().bytes());
  }
  return outputs;
}

inline std::vector<std::string> operations_of(const Model& model) {
  std::vector<std::string> operations;
  for (const StepInfo& step : model.steps()) operations.push_back(step.operation);
  return operations;
}

}  // namespace spotter::engine
