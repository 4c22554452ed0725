#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/json/object_reader.h"

namespace spotter::pipeline {

// Class names from text with one a line, which may be numbered, or from a .json file.
std::vector<std::string> read_label_file(const std::filesystem::path& path);

// A list of names, or an object from class number to name.
std::vector<std::string> read_labels(const ValueReader& value);

// The class names that Ultralytics' exporter stores in a model, or none.
std::vector<std::string> labels_from_metadata(const std::map<std::string, std::string>& metadata);

}  // namespace spotter::pipeline
