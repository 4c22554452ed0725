#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace spotter::calibration {

// The dataset's name for a class, to the model's name or number for it.
using ClassMap = std::map<std::string, std::string>;

// Finds the model's class for a dataset's name. Case, spaces, hyphens and underscores do not count. A
// model's "n01440764 tench, Tinca tinca" answers to each of its three names, and any class to its number.
class ClassMatcher {
 public:
  // A map that leads to no class of the model is an Error.
  ClassMatcher(const std::vector<std::string>& model_classes, const ClassMap& map);

  // Throws an Error that says why there is none.
  int find(const std::string& name) const;

 private:
  int find_unmapped(const std::string& name) const;

  std::vector<std::string> classes_;
  std::multimap<std::string, int> by_name_;
  std::multimap<std::string, int> by_alias_;
  std::map<std::string, int> mapped_;
};

}  // namespace spotter::calibration
