#include "pipeline/frame/picture.h"

#include <gtest/gtest.h>

#include "pipeline/input/resampler.h"

namespace spotter::pipeline {
namespace {

using RgbView = PictureView<ChannelOrder::rgb>;
using BgrView = PictureView<ChannelOrder::bgr>;

template <typename View>
concept FitsAnRgbReader = requires(View view) {
  frame_of<ChannelOrder::rgb>(view);
};
template <typename A, typename B>
concept Comparable = requires(A a, B b) {
  a == b;
};

TEST(Picture, MixingChannelOrdersDoesNotCompile) {
  static_assert(FitsAnRgbReader<RgbView> && !FitsAnRgbReader<BgrView>);
  static_assert(std::is_constructible_v<RgbPicture, RgbPicture> &&
                !std::is_constructible_v<RgbPicture, BgrPicture>);
  static_assert(std::is_assignable_v<BgrPicture&, BgrPicture> &&
                !std::is_assignable_v<BgrPicture&, RgbPicture>);
  static_assert(!std::is_convertible_v<Canvas<ChannelOrder::bgr>, Canvas<ChannelOrder::rgb>>);
  static_assert(Comparable<RgbPicture, RgbPicture> && !Comparable<RgbPicture, BgrPicture>);
}

TEST(Picture, ChangesOrderOnlyByConversion) {
  BgrPicture blue({1, 1});
  blue.bytes()[0] = 255;
  const RgbPicture converted = to_rgb(frame_of(blue.view()));
  EXPECT_EQ(std::vector(converted.bytes().begin(), converted.bytes().end()),
            (std::vector<std::uint8_t>{0, 0, 255}));
}

}  // namespace
}  // namespace spotter::pipeline
