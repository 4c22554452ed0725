#pragma once

// Each target defines fuzz(). An Error is the right answer to bad input; any other exception is a finding.

#include <cctype>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "common/error.h"

void fuzz(std::string_view input);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  try {
    fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const spotter::Error&) {
  }
  return 0;
}

// Writes below the working folder, which tests/fuzz/run makes for each target.
inline std::filesystem::path write_input(const std::filesystem::path& name, std::string_view content) {
  const auto path = std::filesystem::absolute("files") / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

// For what must work once an input has been accepted.
template <typename Work>
auto must(Work work) noexcept {
  return work();
}

// Such input would have the fuzzer read files that are not its own.
inline bool leads_outside(std::string_view text) {
  for (size_t slash = 0; (slash = text.find_first_of("/\\", slash)) != std::string_view::npos; ++slash) {
    const bool begins_path = slash == 0 || !(std::isalnum(text[slash - 1] & 0xff) || text[slash - 1] == '<');
    const bool is_scheme = slash > 1 && text.substr(slash - 2, 4).find("://") != std::string_view::npos;
    if (begins_path && !is_scheme && !text.substr(slash).starts_with("/>")) return true;
  }
  return text.find("..") != std::string_view::npos;
}
