#include "pipeline/decode/thresholds.h"

#include <algorithm>

#include "common/error.h"
#include "common/suggest.h"

namespace spotter::pipeline {

Selection::Selection(Thresholds thresholds, const std::vector<std::string>& classes)
    : thresholds_(std::move(thresholds)), lowest_(thresholds_.standard) {
  for (const auto& [name, threshold] : thresholds_.per_class) {
    if (std::ranges::find(classes, name) == classes.end()) {
      fail("there is a threshold for \"{}\", but the model has no such class; {}", name,
           suggest(name, classes));
    }
    lowest_ = std::min(lowest_, threshold);
  }
  for (const std::string& name : classes) {
    const auto own = thresholds_.per_class.find(name);
    by_class_.push_back(own == thresholds_.per_class.end() ? thresholds_.standard : own->second);
  }
}

}  // namespace spotter::pipeline
