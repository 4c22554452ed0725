#include "tests/support/test_files.h"

#include <cstdlib>
#include <fstream>

#include "common/error.h"

namespace spotter::testing {

std::filesystem::path data_folder() {
  const char* folder = std::getenv("SPOTTER_DATA");
  return folder == nullptr ? "" : folder;
}

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "spotter-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) fail("cannot create {}", pattern);
  path_ = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempFolder::write(const std::filesystem::path& name, const std::string& content) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "no Error was thrown";
  return "";
}

}  // namespace spotter::testing
