#pragma once

#include "common/json/json_file.h"
#include "engine/runtime/model.h"

namespace spotter::clients {

// What `inspect` and `profile` both say about a step.
Json step_to_json(const engine::StepInfo& step);

// Such as "u8 > f32".
std::string step_types(const engine::StepInfo& step);

// Its name, and for a conversion the reason.
std::string step_label(const engine::StepInfo& step);

}  // namespace spotter::clients
