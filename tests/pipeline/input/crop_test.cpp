#include "pipeline/input/crop.h"

#include <gtest/gtest.h>

#include <numeric>

#include "pipeline/input/resampler.h"

namespace spotter::pipeline {
namespace {

TEST(Crop, ShowsTheSamePixelsInEveryOrientation) {
  RgbPicture stored({9, 7});
  std::iota(stored.bytes().begin(), stored.bytes().end(), 0);
  for (int tag = 1; tag <= 8; ++tag) {
    Frame frame = frame_of(stored.view());
    frame.format.orientation = exif_orientation(tag);
    const RgbPicture upright = to_rgb(frame);
    const RgbPicture part = to_rgb(cropped(frame, {1, 2, 4, 3}));
    ASSERT_EQ(part.size(), (Size{4, 3}));
    for (int y = 0; y < 3; ++y) {
      EXPECT_TRUE(std::ranges::equal(part.view().row(y), upright.view().row(2 + y).subspan(3, 12))) << tag;
    }
  }
}

TEST(Crop, StartsOnAChromaSample) {
  const std::array<std::uint8_t, 64> plane{};
  Frame frame{
      .format = {.stored = {8, 8}, .colour = ColourModel::yuv, .layout = {{{1}, {1, 1, 1}, {1, 1, 1}}}},
      .components = {{{plane.data(), 8}, {plane.data(), 4}, {plane.data(), 4}}}};
  const Frame part = cropped(frame, {3, 5, 2, 3});
  EXPECT_EQ(part.format.stored, (Size{3, 4}));
  EXPECT_EQ(part.components[0].data, &plane[4 * 8 + 2]);
  EXPECT_EQ(part.components[2].data, &plane[2 * 4 + 1]);
}

}  // namespace
}  // namespace spotter::pipeline
