#include "common/suggest.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <span>

namespace spotter {
namespace {

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = cost[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) best = std::min(best, cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr size_t kComparedLength = 64;
  word = word.substr(0, kComparedLength);
  size_t too_far = std::max<size_t>(word.size() / 3, 1) + 1;
  std::optional<std::string> closest;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(word, std::string_view(candidate).substr(0, kComparedLength));
    if (distance >= too_far) continue;
    too_far = distance;
    closest = candidate;
  }
  return closest;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  if (const auto closest = closest_word(word, candidates))
    return fmt::format("did you mean \"{}\"?", *closest);
  if (candidates.empty()) return "none is allowed here";
  const auto shown = std::span(candidates).first(std::min<size_t>(candidates.size(), 24));
  return fmt::format("use one of: {}{}", fmt::join(shown, ", "),
                     shown.size() < candidates.size() ? ", ..." : "");
}

}  // namespace spotter
