#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spotter {

// The candidate of which `word` is most likely a misspelling, if any is close.
std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& candidates);

// The cure for an unknown word: `did you mean "x"?`, or else the first of the candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace spotter
