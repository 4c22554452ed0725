#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>

namespace spotter::testing {

// The folder of real models, video and images that SPOTTER_DATA names, or an empty path.
std::filesystem::path data_folder();

#define SKIP_WITHOUT_DATA() \
  if (::spotter::testing::data_folder().empty()) GTEST_SKIP() << "SPOTTER_DATA is not set"

class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Writes a file, and the folders above it, and gives its path.
  std::filesystem::path write(const std::filesystem::path& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

// The message of the Error that `work` throws. The test fails if it throws none.
std::string error_of(const std::function<void()>& work);

}  // namespace spotter::testing
