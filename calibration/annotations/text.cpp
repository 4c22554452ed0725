#include "calibration/annotations/text.h"

#include <glib.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include "common/error.h"
#include "common/files.h"

namespace spotter::calibration {
namespace {

constexpr std::uint64_t kMaxTextBytes = 256 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::vector<std::string> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const auto part = trimmed(text.substr(start, end - start)); !part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  std::string text = read_file(path, kMaxTextBytes);
  if (text.find('\0') != std::string::npos) fail("{} is not UTF-8 text; save it as UTF-8", path.string());
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

std::vector<std::string> spellings_of(const std::string& text) {
  std::vector spellings{text};
  if (!g_utf8_validate(text.data(), text.size(), nullptr)) return spellings;
  for (const GNormalizeMode mode : {G_NORMALIZE_NFC, G_NORMALIZE_NFD}) {
    const std::unique_ptr<gchar, decltype(&g_free)> other(g_utf8_normalize(text.data(), text.size(), mode),
                                                          g_free);
    if (other && other.get() != text) spellings.emplace_back(other.get());
  }
  return spellings;
}

std::vector<std::string> lines_of(std::string_view text) { return split_at(text, "\r\n"); }
std::vector<std::string> words_of(std::string_view line) { return split_at(line, " \t"); }

std::optional<float> to_number(std::string_view text) {
  std::string with_point(trimmed(text));
  if (const size_t comma = with_point.find(','); comma != std::string::npos) {
    if (with_point.size() - comma == 4 && !with_point.starts_with("0,")) return std::nullopt;
    with_point[comma] = '.';
  }
  text = with_point;
  float number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

}  // namespace spotter::calibration
