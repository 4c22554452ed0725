#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "calibration/jobs/job.h"
#include "calibration/metrics/estimate.h"
#include "calibration/metrics/prediction.h"
#include "pipeline/frame/frame.h"

namespace spotter::pipeline {
struct ServedInput;
}

namespace spotter::calibration {

enum class Labelling { none, classes, boxes };

constexpr Labelling labelling_for(Task task) {
  return task == Task::classify ? Labelling::classes : Labelling::boxes;
}

// A file or a label that takes no part, and why.
struct Skipped {
  std::string name;
  std::string reason;

  bool operator<(const Skipped& other) const {
    return name != other.name ? name < other.name : reason < other.reason;
  }
};

struct Item {
  std::string name;            // for people
  std::filesystem::path file;  // of an image
  std::optional<std::vector<Truth>> truths;
  // The size of picture that the boxes refer to: 1x1 for fractions, 0x0 for the picture's own.
  pipeline::Size labelled_size;
};

struct Pixels {
  pipeline::Frame frame;
  // Of a captured frame: what the model was given, bit for bit. `frame` then shows just that.
  std::shared_ptr<const pipeline::ServedInput> served;
};

// All that is known of a dataset without decoding a picture. Each format's reader makes one.
struct Catalogue {
  // Gives the pixels of the item at a position, or throws Error to have it skipped.
  using Loader = std::function<Pixels(size_t position)>;

  std::string format;  // such as "COCO JSON"
  Labelling labelling = Labelling::none;
  bool model_labelled = false;
  Sampling sampling = Sampling::independent;
  std::vector<std::string> classes;  // what the truths' class indices mean; names, or numbers as text
  std::vector<Item> items;
  std::vector<Skipped> skipped;

  // Begins a pass over the items. Unset, each item's file is read as an image.
  std::function<Loader(const Job&)> open;
  // The loader must be called by one thread at a time, with rising positions.
  bool sequential = false;
};

}  // namespace spotter::calibration
