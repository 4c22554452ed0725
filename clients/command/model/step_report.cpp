#include "clients/command/model/step_report.h"

#include <nlohmann/json.hpp>

namespace spotter::clients {

Json step_to_json(const engine::StepInfo& step) {
  Json json = {{"name", step.name},
               {"operation", step.operation},
               {"kernel", step.kernel},
               {"precision", step.precision},
               {"input_type", step.input_type},
               {"output_type", step.output_type},
               {"output_shape", step.output_shape},
               {"multiplications", step.multiplications},
               {"weight_bytes", step.weight_bytes},
               {"nodes", step.nodes},
               {"sources", step.sources}};
  if (!step.conversion_reason.empty()) json["conversion_reason"] = step.conversion_reason;
  return json;
}

std::string step_types(const engine::StepInfo& step) { return step.input_type + " > " + step.output_type; }

std::string step_label(const engine::StepInfo& step) {
  return step.conversion_reason.empty() ? step.name : step.name + " (" + step.conversion_reason + ')';
}

}  // namespace spotter::clients
