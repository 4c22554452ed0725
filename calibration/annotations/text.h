#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spotter::calibration {

// A UTF-8 file without its byte order mark.
std::string read_text(const std::filesystem::path& path);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// The text, and its other spellings in Unicode: macOS writes "é" as two characters, and others as one.
std::vector<std::string> spellings_of(const std::string& text);

// Each trimmed; blank ones are left out.
std::vector<std::string> lines_of(std::string_view text);
std::vector<std::string> words_of(std::string_view line);

// A finite number and nothing else. A decimal comma will do, but "1,234" could mean two things.
std::optional<float> to_number(std::string_view text);

}  // namespace spotter::calibration
