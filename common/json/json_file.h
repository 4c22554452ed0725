#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace spotter {

// Objects keep their keys in the order of writing. Include <nlohmann/json.hpp> to look inside.
using Json = nlohmann::ordered_json;

// JSON as people write it: a byte order mark and comments are allowed, a repeated key is not. Errors
// give the line and column.
Json parse_json(std::string_view text);
Json read_json_file(const std::filesystem::path& path, std::uint64_t max_bytes = 4 << 20);

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string format_json(const Json& value);

// The number that prints as `value` does: 0.45 and not 0.449999988079071.
double shortest_decimal(float value);

}  // namespace spotter
