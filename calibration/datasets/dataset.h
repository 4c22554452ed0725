#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "calibration/datasets/catalogue.h"
#include "calibration/datasets/class_match.h"
#include "calibration/jobs/job.h"

namespace spotter::calibration {

struct UnmatchedClass {
  std::string name;
  size_t labels = 0;
  std::string reason;
};

// One picture, while it is in memory.
struct Sample {
  size_t index = 0;  // in the dataset or subset that is being read
  pipeline::Frame frame;
  std::optional<std::vector<Truth>> truths;  // in the model's classes and pixels of the upright frame
  std::shared_ptr<const pipeline::ServedInput> served;  // see Pixels, and load_sample()
};

// Pictures and their labels. Only the list is held: pictures are decoded as they are used, one for each
// worker. Copies and subsets share the list.
class Dataset {
 public:
  // `slot` is below the size of the job's pool, and calls that overlap have different slots.
  using Visit = std::function<void(const Sample& sample, int slot)>;

  // Labels are matched by name to `model_classes`. With no model classes, the labels are dropped.
  Dataset(Catalogue catalogue, const std::vector<std::string>& model_classes, const ClassMap& map = {});

  size_t size() const { return positions_.size(); }
  const Item& item(size_t index) const;
  const std::string& format() const;
  Labelling labelling() const;
  // Whether the labels are of the kind that scores this task.
  bool can_score(Task task) const;
  // Whether the labels say of themselves that a model made them.
  bool model_labelled() const;
  Sampling sampling() const;

  // The items at `indices`, in the dataset's own order.
  Dataset subset(std::span<const size_t> indices) const;
  // At most `count` items, evenly spaced.
  Dataset spread(size_t count) const;

  // Calls `work` for each readable item, on all of the job's workers, as a stage of the job. `in_order`
  // follows it with the same slot, for one sample at a time and by rising index: sums made there do not
  // depend on the number of cores. If no item can be read, that is an Error.
  void for_each(Job& job, const std::string& stage, const Visit& work, const Visit& in_order = {}) const;

  // What was left out when the list was read, and what any pass has found unreadable since.
  std::vector<Skipped> skipped() const;
  const std::vector<UnmatchedClass>& unmatched_classes() const;
  // For each of the model's classes, whether the labels cover it.
  const std::vector<bool>& covered_classes() const;

 private:
  struct Contents;
  std::shared_ptr<Contents> contents_;
  std::vector<size_t> positions_;  // in the catalogue, rising
};

}  // namespace spotter::calibration
