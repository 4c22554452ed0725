#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "calibration/datasets/catalogue.h"
#include "calibration/datasets/class_match.h"
#include "common/json/json_file.h"

// Captured frames on their way to a labelling tool, and their corrected labels on the way back.
namespace spotter::clients {

// Sends a command about one stream to the service.
using AskStream = std::function<Json(const std::string& command, const Json& keys)>;

struct Exchanged {
  size_t frames = 0;
  std::vector<calibration::Skipped> skipped;
};

// Writes images/SET/*.jpg and annotations/instances_SET.json, as CVAT lays out COCO. The folder appears
// when it is complete.
Exchanged export_captures(const AskStream& ask, const std::filesystem::path& folder);

// Everything is read and checked before the first label is sent.
Exchanged import_corrections(const AskStream& ask, const std::filesystem::path& path,
                             const calibration::ClassMap& map, bool checked);

}  // namespace spotter::clients
