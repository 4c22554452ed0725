#include "common/files.h"

#include <gmock/gmock.h>

#include "tests/support/test_files.h"

namespace spotter {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::TempFolder;

TEST(Files, ReplacingAFileLeavesNothingElseBehind) {
  const TempFolder folder;
  const auto file = folder.write("a.txt", "old");
  write_file_atomically(file, "new");
  EXPECT_EQ(read_file(file, 3), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, RefusalsNameTheFileAndTheCause) {
  const TempFolder folder;
  const auto file = folder.write("a.txt", "four");
  EXPECT_THAT(error_of([&] { read_file(file, 3); }), HasSubstr("a.txt has 4 bytes, over the limit of 3"));
  EXPECT_THAT(error_of([&] { read_file(folder.path() / "b", 3); }), HasSubstr("b: No such file"));
  EXPECT_THAT(error_of([&] { read_file(folder.path(), 3); }), HasSubstr("not a regular file"));
  EXPECT_THAT(error_of([&] { write_file_atomically(file / "c", ""); }), HasSubstr("c: Not a directory"));
}

}  // namespace
}  // namespace spotter
