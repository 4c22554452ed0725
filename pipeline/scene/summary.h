#pragma once

#include <cstdint>
#include <string>

// What a message tells of a frame beside its labels.
namespace spotter::pipeline {

struct ZoneCount {
  std::string name;
  int count = 0;

  bool operator==(const ZoneCount&) const = default;
};

// Since the start.
struct LineCount {
  std::string name;
  std::int64_t inward = 0;
  std::int64_t outward = 0;

  bool operator==(const LineCount&) const = default;
};

struct ModelId {
  std::string name;
  std::string version;
  std::string precision;

  bool operator==(const ModelId&) const = default;
};

struct StageModel {
  std::string stage;
  ModelId model;

  bool operator==(const StageModel&) const = default;
};

}  // namespace spotter::pipeline
