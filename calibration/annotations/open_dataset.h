#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "calibration/datasets/dataset.h"

namespace spotter::calibration {

struct DatasetOptions {
  std::string split;             // such as "val"; needed where there are several
  std::filesystem::path images;  // where the pictures are, if not near their labels
  ClassMap class_map;
};

// Recognises the format of a file or folder and reads its list. The job serves to count a video's frames.
Catalogue read_catalogue(const std::filesystem::path& path, const DatasetOptions& options, Job& job);

Dataset open_dataset(const std::filesystem::path& path, const std::vector<std::string>& model_classes,
                     const DatasetOptions& options, Job& job);

// Each argument is "theirs=ours", or a JSON file that holds an object of such pairs.
ClassMap read_class_map(const std::vector<std::string>& arguments);

// Lines for the user about skipped files and unmatched classes; of a long list, only the first few.
std::vector<std::string> dataset_warnings(const Dataset& dataset);

}  // namespace spotter::calibration
