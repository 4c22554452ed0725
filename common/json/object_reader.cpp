#include "common/json/object_reader.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/suggest.h"

namespace spotter {

ValueReader::ValueReader(const Json& value, std::filesystem::path folder, std::string place)
    : value_(&value), folder_(std::move(folder)), place_(std::move(place)) {}

bool ValueReader::is_number() const { return value_->is_number(); }
bool ValueReader::is_text() const { return value_->is_string(); }
bool ValueReader::is_list() const { return value_->is_array(); }
bool ValueReader::is_object() const { return value_->is_object(); }

bool ValueReader::boolean() const {
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

double ValueReader::number(double least, double most) const {
  const double value = is_number() ? value_->get<double>() : NAN;
  if (std::isnan(value) || value < least || value > most) {
    expected(fmt::format("a number from {} to {}", least, most));
  }
  return value;
}

std::int64_t ValueReader::integer(std::int64_t least, std::int64_t most) const {
  // 5.0 and 1e6 are whole numbers too. Past 2^53 a double no longer tells.
  const double value = is_number() ? value_->get<double>() : NAN;
  if (value != std::floor(value) || std::abs(value) > 0x1p53 || value < least || value > most) {
    expected(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(value);
}

std::string ValueReader::text() const {
  if (!is_text()) expected("text in quotes");
  auto text = value_->get<std::string>();
  if (text.empty()) refuse("must not be empty");
  if (text.find('\0') != std::string::npos) refuse("must not hold the character \\u0000");
  return text;
}

std::filesystem::path ValueReader::file() const {
  // The system resolves "..", since only it knows which folders are symbolic links.
  const auto path = folder_ / text();
  std::error_code unreadable;
  const auto parent = std::filesystem::weakly_canonical(path.parent_path(), unreadable);
  return unreadable ? path : parent / path.filename();
}

size_t ValueReader::choice(std::span<const std::string_view> names) const {
  const std::string name = text();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse(fmt::format("\"{:.60}\" is unknown; {}", name, suggest(name, {names.begin(), names.end()})));
  }
  return found - names.begin();
}

std::vector<ValueReader> ValueReader::list(size_t fewest, size_t most) const {
  if (!is_list()) expected("a list in [ ]");
  const size_t size = value_->size();
  if (size < fewest || size > most) {
    const char* bound = fewest == most ? "" : size < fewest ? "at least " : "at most ";
    refuse(fmt::format("the list has {} items and needs {}{}", size, bound, size < fewest ? fewest : most));
  }
  std::vector<ValueReader> items;
  for (const Json& item : *value_)
    items.emplace_back(item, folder_, fmt::format("{}[{}]", place_, items.size()));
  return items;
}

std::vector<std::pair<std::string, ValueReader>> ValueReader::entries() const {
  if (!is_object()) expected("an object in { }");
  std::vector<std::pair<std::string, ValueReader>> entries;
  for (const auto& [key, value] : value_->items()) entries.emplace_back(key, member(key, value));
  return entries;
}

void ValueReader::object(const std::function<void(ObjectReader&)>& read) const {
  if (!is_object()) expected("an object in { }");
  ObjectReader reader(*this);
  read(reader);
  const auto unknown = reader.unasked_keys();
  if (!unknown.empty()) {
    refuse(
        fmt::format("unknown key \"{:.60}\"; {}", unknown.front(), suggest(unknown.front(), reader.asked_)));
  }
}

void ValueReader::refuse(std::string_view cause) const {
  fail("{}{}{}", place_, place_.empty() ? "" : ": ", cause);
}

ValueReader ValueReader::member(const std::string& key, const Json& value) const {
  return ValueReader(value, folder_, place_.empty() ? key : place_ + '.' + key);
}

void ValueReader::expected(std::string_view wanted) const {
  refuse(fmt::format("expected {}, found {:.60}", wanted,
                     value_->dump(-1, ' ', false, Json::error_handler_t::replace)));
}

std::optional<ValueReader> ObjectReader::find(const std::string& key) {
  if (std::ranges::find(asked_, key) == asked_.end()) asked_.push_back(key);
  const auto found = self_.json().find(key);
  if (found == self_.json().end() || found->is_null()) return std::nullopt;
  return self_.member(key, *found);
}

ValueReader ObjectReader::require(const std::string& key, std::string_view cure) {
  if (auto value = find(key)) return *value;
  const std::string place = self_.member(key, self_.json()).place();
  if (const auto misspelt = closest_word(key, unasked_keys())) {
    fail("{} is missing; is \"{}\" a misspelling of \"{}\"?", place, *misspelt, key);
  }
  fail("{} is missing{}{}", place, cure.empty() ? "" : ": ", cure);
}

bool ObjectReader::boolean(const std::string& key, bool absent) {
  const auto value = find(key);
  return value ? value->boolean() : absent;
}

double ObjectReader::number(const std::string& key, double absent, double least, double most) {
  const auto value = find(key);
  return value ? value->number(least, most) : absent;
}

std::int64_t ObjectReader::integer(const std::string& key, std::int64_t absent, std::int64_t least,
                                   std::int64_t most) {
  const auto value = find(key);
  return value ? value->integer(least, most) : absent;
}

std::string ObjectReader::text(const std::string& key, const std::string& absent) {
  const auto value = find(key);
  return value ? value->text() : absent;
}

std::filesystem::path ObjectReader::file(const std::string& key) {
  const auto value = find(key);
  return value ? value->file() : std::filesystem::path();
}

void ObjectReader::object(const std::string& key, const std::function<void(ObjectReader&)>& read) {
  if (const auto value = find(key)) value->object(read);
}

std::vector<std::string> ObjectReader::unasked_keys() const {
  std::vector<std::string> keys;
  for (const auto& entry : self_.json().items()) {
    if (std::ranges::find(asked_, entry.key()) == asked_.end()) keys.push_back(entry.key());
  }
  return keys;
}

void read_object_file(const std::filesystem::path& path, const std::function<void(ObjectReader&)>& read) {
  const Json document = read_json_file(path);
  in_context(path.string(), [&] {
    ValueReader(document, std::filesystem::absolute(path).parent_path()).object([&](ObjectReader& root) {
      root.find("$schema");  // editors look for it
      read(root);
    });
  });
}

}  // namespace spotter
