#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "clients/command/model/model_file.h"

namespace spotter::clients {

// As much of a card as a bare ONNX file tells.
struct CardDraft {
  // As a file in `folder` would hold it. What the user has to state is null, so the card loads only then.
  Json to_json(const std::filesystem::path& folder) const;

  pipeline::Card card;
  std::vector<std::string> advice;  // what to fill in or check
};

// Empty unless the model takes one picture.
std::optional<CardDraft> draft_card(const ModelFile& file, const engine::Graph& prepared);

}  // namespace spotter::clients
