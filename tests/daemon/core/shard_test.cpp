#include "daemon/config/shard.h"

#include <gtest/gtest.h>

#include "common/error.h"

namespace spotter::daemon {
namespace {

int owner(const std::string& name, int count) {
  std::vector<int> owners;
  for (int index = 0; index < count; ++index) {
    if (Shard{index, count}.holds(name)) owners.push_back(index);
  }
  EXPECT_EQ(owners.size(), 1) << name;
  return owners.at(0);
}

TEST(Shard, DividesEvenlyAndMovesStreamsOnlyToANewDaemon) {
  for (int count = 1; count <= 8; ++count) {
    std::vector<int> sizes(count);
    for (int camera = 0; camera < 2000; ++camera) {
      const std::string name = "camera-" + std::to_string(camera);
      const int before = owner(name, count);
      const int after = owner(name, count + 1);
      EXPECT_TRUE(after == before || after == count) << name;
      ++sizes[before];
    }
    for (const int size : sizes) EXPECT_NEAR(size, 2000.0 / count, 400.0 / count);
  }
}

TEST(Shard, RefusesWhatIsNotAShare) {
  for (const char* text : {"", "1", "3/3", "-1/3", "0/0", "1/", "/3", "1/3x", "a/b", "1/99999999999"}) {
    EXPECT_THROW(parse_shard(text), Error) << text;
  }
}

}  // namespace
}  // namespace spotter::daemon
