#pragma once

#include <filesystem>
#include <string_view>

namespace spotter::engine {

// For a file that is no ONNX model: what it is, and how to get ONNX from it.
std::string_view explain_foreign_file(const std::filesystem::path& path, std::string_view content);

}  // namespace spotter::engine
