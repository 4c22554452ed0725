#include "pipeline/card/label_file.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"

namespace spotter::pipeline {
namespace {

constexpr std::uint64_t kMaxLabelFileBytes = 4 << 20;
constexpr size_t kMaxClasses = 1'000'000;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_utf8_text(std::string_view text) {
  const auto dump = [&](Json::error_handler_t invalid) { return Json(text).dump(-1, ' ', false, invalid); };
  return text.find('\0') == std::string_view::npos &&
         dump(Json::error_handler_t::ignore) == dump(Json::error_handler_t::replace);
}

// Without blank lines and comments.
std::vector<std::string> lines_of(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    if (!line.empty() && !line.starts_with("# ")) lines.emplace_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string unquoted(std::string_view name) {
  const bool quoted = name.size() > 2 && (name[0] == '"' || name[0] == '\'') && name.back() == name[0];
  return std::string(quoted ? name.substr(1, name.size() - 2) : name);
}

// The names in lines such as "0 person" or "1: bicycle"; a number that is left out names its own class.
// Empty unless the numbers rise from 0, or from 1 with punctuation: "20 km/h" and "1 euro" are names.
std::vector<std::string> numbered_names(const std::vector<std::string>& lines) {
  std::vector<std::string> names;
  size_t first = 0;
  for (const std::string& line : lines) {
    size_t number = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
    const std::string_view rest = end;
    const size_t name_start = rest.find_first_not_of(" \t:,;");
    if (error != std::errc() || name_start == 0 || name_start == std::string_view::npos) return {};
    if (names.empty()) first = number;
    if (first > 1 || (first == 1 && rest[0] == ' ') || number < first + names.size() || number > kMaxClasses)
      return {};
    while (first + names.size() < number) names.push_back(std::to_string(first + names.size()));
    names.push_back(unquoted(rest.substr(name_start)));
  }
  return names;
}

std::vector<std::string> labels_from_text(std::string_view text) {
  if (!is_utf8_text(text)) fail("it is not UTF-8 text; save it as UTF-8");
  std::vector<std::string> lines = lines_of(text);
  if (lines.empty()) fail("it has no labels; write one class name a line");
  if (auto names = numbered_names(lines); !names.empty()) return names;
  // A spreadsheet's heading, such as "id,name", stands above rows that are numbered from 0.
  if (lines.size() > 2 && lines[0].find_first_of(",;\t") != std::string::npos && lines[1].starts_with('0')) {
    if (auto names = numbered_names({lines.begin() + 1, lines.end()}); !names.empty()) return names;
  }
  for (std::string& line : lines) line = unquoted(line);
  return lines;
}

}  // namespace

std::vector<std::string> read_label_file(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxLabelFileBytes);
  return in_context(path.string(), [&] {
    const bool is_json = ::strcasecmp(path.extension().c_str(), ".json") == 0;
    return is_json ? read_labels(ValueReader(parse_json(text))) : labels_from_text(text);
  });
}

std::vector<std::string> read_labels(const ValueReader& value) {
  std::vector<std::string> names;
  if (!value.is_object()) {
    for (const ValueReader& name : value.list(1)) names.push_back(name.text());
    return names;
  }
  names.resize(value.json().size());
  for (const auto& [key, name] : value.entries()) {
    size_t number = 0;
    std::from_chars(key.data(), key.data() + key.size(), number);
    if (key != std::to_string(number) || number >= names.size()) {
      name.refuse(fmt::format("the keys must be the class numbers 0 to {}", names.size() - 1));
    }
    // Keras lists a class's code and then its name.
    names[number] = name.is_list() ? name.list(1).back().text() : name.text();
  }
  return names;
}

std::vector<std::string> labels_from_metadata(const std::map<std::string, std::string>& metadata) {
  const auto entry = metadata.find("names");
  if (entry == metadata.end() || !is_utf8_text(entry->second)) return {};
  // A dictionary or a list as Python prints it: the names are all that is in quotes, in class order.
  const std::string& text = entry->second;
  std::vector<std::string> names;
  for (size_t i = 0; (i = text.find_first_of("'\"", i)) != std::string::npos; ++i) {
    std::string name;
    for (const char quote = text[i++]; i < text.size() && text[i] != quote; ++i) {
      if (text[i] == '\\') ++i;
      name += text[i];
    }
    const bool is_key = i + 1 < text.size() && text[i + 1] == ':';
    if (!is_key) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace spotter::pipeline
