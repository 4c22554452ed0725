#include "clients/command/accuracy/dataset_arguments.h"

#include <spdlog/spdlog.h>

#include "clients/command/output/output.h"

namespace spotter::clients {

void DatasetArguments::declare(Options& options) {
  options.add("--split", options_.split, "The part of the dataset to use, where it has several")
      .shown_as("NAME");
  options.add("--images", options_.images, "The folder of the images, if they are not near their labels")
      .shown_as("DIR");
  options
      .add("--map", class_map_,
           "Match a class of the dataset to one of the model, or name a JSON file of such pairs")
      .shown_as("THEIRS=OURS");
}

calibration::Dataset DatasetArguments::open(const std::filesystem::path& path,
                                            const std::vector<std::string>& model_classes,
                                            calibration::Job& job) const {
  calibration::DatasetOptions options = options_;
  options.class_map = calibration::read_class_map(class_map_);
  return calibration::open_dataset(path, model_classes, options, job);
}

void warn_of_gaps(const calibration::Dataset& dataset) {
  for (const std::string& line : calibration::dataset_warnings(dataset)) spdlog::warn("{}", printable(line));
}

}  // namespace spotter::clients
