#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/tensor.h"
#include "pipeline/input/transform.h"
#include "pipeline/scene/findings.h"

// The bodies of the packets that host.py reads and writes. Labels travel as fixed records and a list of
// names, since JSON would take most of a frame's time. Only what is rare is JSON.
namespace spotter::pipeline {

// What a script is told of its model.
struct ScriptModel {
  std::vector<std::string> classes;
  std::vector<std::string> output_names;
  std::vector<engine::TensorType> outputs;
};

std::string pack_setup(const ScriptModel& model);
void pack_frame(const Findings& findings, const Transform& transform, std::string& body);
// Takes the labels as they come. Throws if the body is not well formed.
void unpack_labels(std::string_view body, std::vector<Label>& labels);

}  // namespace spotter::pipeline
