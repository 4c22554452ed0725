#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "clients/command/inspect/card_draft.h"
#include "clients/command/model/model_file.h"

namespace spotter::clients {

struct NamedTensor {
  std::string name;
  engine::TensorType type;
};

// What a model holds, and what Spotter makes of it.
struct Inspection {
  explicit Inspection(const ModelFile& file);

  std::filesystem::path path;
  std::optional<pipeline::Card> card;
  std::optional<CardDraft> draft;   // for a bare file that takes one picture
  std::vector<NamedTensor> inputs;  // with the element types of the file and the shapes in use
  std::vector<NamedTensor> outputs;
  size_t classes = 0;
  std::int64_t parameters = 0;
  std::int64_t multiplications = 0;
  std::int64_t stored_weight_bytes = 0;
  std::int64_t executed_weight_bytes = 0;
  size_t activation_bytes = 0;
  std::string stored_precision;  // of most weights
  std::string executed_precision;
  std::vector<engine::StepInfo> steps;
  std::vector<std::string> stored_step_precisions;  // empty for a step without weights
};

}  // namespace spotter::clients
