#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace spotter {

// The whole file. A file over `max_bytes` is refused before it is read.
std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes);

// Replaces `path` so that a crash or a full disk leaves either the old content or the new, durably.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace spotter
