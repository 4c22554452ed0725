#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/command/command.h"
#include "engine/runtime/model.h"
#include "pipeline/card/card.h"

namespace spotter::clients {

// What the user may change about a MODEL argument.
struct ModelOptions {
  void declare(Options& options);
  void declare_precision(Options& options);

  std::string precision;  // empty: the card's, or fp32
  std::string size;       // "640x480"; empty: the card's or the file's
};

// A MODEL argument, which is a card or a bare ONNX file, read but not yet prepared.
struct ModelFile {
  ModelFile(const std::filesystem::path& path, const ModelOptions& options);

  // Whether a bare file leaves more than the batch open, and no size was given.
  bool needs_size() const;
  // A report must not replace the card or the model that it is about.
  void refuse_overwriting(const std::filesystem::path& report) const;

  std::filesystem::path path;
  std::optional<pipeline::Card> card;
  engine::Graph graph;
  engine::FloatPrecision precision = engine::FloatPrecision::fp32;
  int width = 0;  // 0 unless the user gave a size
  int height = 0;
};

struct CompiledModel {
  engine::Graph graph;  // prepared
  std::shared_ptr<const engine::Model> model;
  bool takes_pixels = false;
  std::vector<std::string> classes;  // known only from a card
};

// A card runs from 8-bit pixels, as it does in the service; a bare file runs from its own input tensors.
CompiledModel compile(const ModelFile& file);

std::int64_t total_multiplications(const engine::Model& model);

}  // namespace spotter::clients
