#include "engine/runtime/model.h"

#include <algorithm>
#include <map>

#include "engine/lowering/lower.h"

namespace spotter::engine {

Model::Model(const Graph& graph, const CompileOptions& options)
    : plan_(std::make_unique<const Plan>(lower(graph, options))) {}

Model::~Model() = default;

const std::vector<TensorType>& Model::inputs() const { return plan_->input_types; }
const std::vector<TensorType>& Model::outputs() const { return plan_->output_types; }
const std::vector<StepInfo>& Model::steps() const { return plan_->step_infos; }
size_t Model::activation_bytes() const { return plan_->memory.bytes; }

std::string Model::precision() const {
  std::map<std::string, std::int64_t> work{{"fp32", 1}};
  for (const StepInfo& step : steps()) work[step.precision] += 2 * step.multiplications;
  return std::ranges::max_element(work, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace spotter::engine
