#include "calibration/datasets/class_match.h"

#include <glib.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <set>
#include <sstream>

#include "common/error.h"
#include "common/suggest.h"

namespace spotter::calibration {
namespace {

// In one case and one spelling, whichever way its accents and spaces were typed.
std::string folded(const std::string& name) {
  if (!g_utf8_validate(name.data(), std::ssize(name), nullptr)) return name;
  using Text = std::unique_ptr<gchar, decltype(&g_free)>;
  const Text lower(g_utf8_casefold(name.c_str(), -1), g_free);
  return Text(g_utf8_normalize(lower.get(), -1, G_NORMALIZE_NFKC), g_free).get();
}

std::string simplified(const std::string& name) {
  std::string result;
  for (const unsigned char letter : folded(name)) {
    if (!std::isspace(letter) && letter != '_' && letter != '-') result += std::tolower(letter);
  }
  return result;
}

std::set<std::string> aliases_of(std::string name) {
  constexpr size_t kWordNetIdLength = 9;
  if (name.starts_with('n') && name.find_first_not_of("0123456789", 1) == kWordNetIdLength) {
    name[kWordNetIdLength] = ',';
  }
  std::set<std::string> aliases;
  std::istringstream parts(name);
  for (std::string part; std::getline(parts, part, ',');) aliases.insert(simplified(part));
  return aliases;
}

}  // namespace

ClassMatcher::ClassMatcher(const std::vector<std::string>& model_classes, const ClassMap& map)
    : classes_(model_classes) {
  for (int i = 0; i < std::ssize(classes_); ++i) {
    by_name_.emplace(simplified(classes_[i]), i);
    for (const std::string& alias : aliases_of(classes_[i])) by_alias_.emplace(alias, i);
  }
  for (const auto& pair : map) {
    mapped_[simplified(pair.first)] =
        in_context(fmt::format("the class map's {}={}", pair.first, pair.second),
                   [&] { return find_unmapped(pair.second); });
  }
}

int ClassMatcher::find(const std::string& name) const {
  const auto mapped = mapped_.find(simplified(name));
  return mapped == mapped_.end() ? find_unmapped(name) : mapped->second;
}

int ClassMatcher::find_unmapped(const std::string& name) const {
  if (std::ranges::count(classes_, name) == 1) return std::ranges::find(classes_, name) - classes_.begin();
  for (const auto* names : {&by_name_, &by_alias_}) {
    const auto [first, last] = names->equal_range(simplified(name));
    if (first == last) continue;
    if (std::next(first) == last) return first->second;
    fail("the model's classes {} and {} both have that name; map it to a number", first->second,
         std::next(first)->second);
  }
  // Spreadsheets and NumPy write 3 as 3.0.
  double number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error == std::errc() && end == name.data() + name.size()) {
    if (number >= 0 && number < classes_.size() && number == static_cast<int>(number)) return number;
    fail("the model's classes are numbered 0 to {}", classes_.size() - 1);
  }
  const auto close = closest_word(name, classes_);
  fail("the model has no such class{}", close ? fmt::format("; is it \"{}\"?", *close) : "");
}

}  // namespace spotter::calibration
