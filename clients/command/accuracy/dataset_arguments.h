#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "calibration/annotations/open_dataset.h"
#include "clients/command/command.h"

namespace spotter::clients {

// The options that say how to read a dataset: --split, --images and --map.
class DatasetArguments {
 public:
  void declare(Options& options);
  // For a command's second dataset.
  DatasetArguments with_split(const std::string& split) const {
    DatasetArguments other = *this;
    other.options_.split = split;
    return other;
  }

  calibration::Dataset open(const std::filesystem::path& path, const std::vector<std::string>& model_classes,
                            calibration::Job& job) const;

 private:
  calibration::DatasetOptions options_;
  std::vector<std::string> class_map_;
};

// Logs the skipped files and unmatched classes. Unreadable files are known only after a pass.
void warn_of_gaps(const calibration::Dataset& dataset);

}  // namespace spotter::clients
