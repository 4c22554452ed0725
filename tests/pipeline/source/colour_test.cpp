#include <gmock/gmock.h>

#include <numeric>

#include "pipeline/input/resampler.h"
#include "tests/pipeline/source/clips.h"

namespace spotter::pipeline {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

int largest_difference(const RgbPicture& a, const RgbPicture& b) {
  EXPECT_EQ(a.size(), b.size());
  return std::transform_reduce(
      a.bytes().begin(), a.bytes().end(), b.bytes().begin(), 0, [](int x, int y) { return std::max(x, y); },
      [](int x, int y) { return std::abs(x - y); });
}

// Grey, so that subsampled chroma loses nothing, and different in each row and column.
RgbPicture grey_weave(Size size) {
  RgbPicture picture(size);
  for (int y = 0; y < size.height; ++y) {
    for (int i = 0; i < 3 * size.width; ++i) picture.canvas().row(y)[i] = (i / 3 * 7 + y * 29) % 256;
  }
  return picture;
}

TEST(SourceColour, PaddedRowsDoNotShearInAnyFormat) {
  const testing::TempFolder folder;
  for (const Size size : {Size{642, 480}, Size{404, 22}, Size{33, 17}}) {
    const RgbPicture picture = grey_weave(size);
    const auto raw = folder.write("picture.rgb", {picture.bytes().begin(), picture.bytes().end()});
    for (const char* format :
         {"RGB", "BGR", "xRGB", "GBR", "I420", "YV12", "NV12", "NV21", "Y42B", "Y444", "YUY2", "UYVY",
          "I420_10LE", "P010_10LE", "Y444_12LE", "GRAY8", "GRAY16_LE", "v210"}) {
      const Frame frame = first_frame(
          fmt::format("gst:filesrc location={} ! rawvideoparse format=rgb width={} height={} "
                      "plane-strides=<{}> frame-size={} ! "
                      "videoconvert dither=none ! video/x-raw,format={}",
                      raw.string(), size.width, size.height, 3 * size.width, picture.bytes().size(), format));
      EXPECT_LE(largest_difference(to_rgb(frame), picture), 2) << format << " " << size.width;
    }
  }
}

// A flat I420 picture whose samples come from the standards' equations.
std::string flat_patch(std::array<double, 3> rgb, YuvMatrix matrix, bool full_range) {
  const double luma = matrix.red * rgb[0] + (1 - matrix.red - matrix.blue) * rgb[1] + matrix.blue * rgb[2];
  const auto plane = [](size_t count, double value) {
    return std::string(count, static_cast<char>(std::lround(std::min(value, 255.0))));
  };
  const double chroma_gain = full_range ? 1 : 224.0 / 255;
  return plane(64 * 64, full_range ? luma : 16 + luma * 219 / 255) +
         plane(32 * 32, 128 + chroma_gain * (rgb[2] - luma) / (2 - 2 * matrix.blue)) +
         plane(32 * 32, 128 + chroma_gain * (rgb[0] - luma) / (2 - 2 * matrix.red));
}

template <ChannelOrder kOrder>
std::vector<double> mean_colour(const Frame& frame) {
  Picture<kOrder> pixel({1, 1});
  const Size size = frame.format.upright();
  Resampler().resample(frame, {size, whole(size), whole({1, 1}), Filter::area}, pixel.canvas());
  return {pixel.bytes().begin(), pixel.bytes().end()};
}

TEST(SourceColour, FlatPatchesKeepTheirColourThroughAnMp4File) {
  const testing::TempFolder folder;
  struct Tagging {
    const char* colorimetry;
    YuvMatrix matrix;
    bool full_range;
  };
  for (const Tagging& tagging : {Tagging{"bt601", kBt601, false}, Tagging{"bt709", kBt709, false},
                                 Tagging{"1:4:16:4", kBt601, true}, Tagging{"1:3:5:1", kBt709, true}}) {
    for (const auto& rgb :
         {std::array{255.0, 0.0, 0.0}, std::array{30.0, 200.0, 120.0}, std::array{8.0, 8.0, 8.0}}) {
      const auto raw = folder.write("patch.yuv", flat_patch(rgb, tagging.matrix, tagging.full_range));
      const Frame frame = first_frame(
          record(fmt::format("filesrc location={} ! rawvideoparse width=64 height=64 colorimetry={} ! "
                             "x264enc pass=quant quantizer=0 threads=1 ! mp4mux",
                             raw.string(), tagging.colorimetry),
                 folder.path() / "patch.mp4"));
      const auto near = [&](int channel) { return DoubleNear(rgb[channel], 2); };
      SCOPED_TRACE(tagging.colorimetry);
      EXPECT_THAT(mean_colour<ChannelOrder::rgb>(frame), ElementsAre(near(0), near(1), near(2)));
      EXPECT_THAT(mean_colour<ChannelOrder::bgr>(frame), ElementsAre(near(2), near(1), near(0)));
    }
  }
}

TEST(SourceColour, UntaggedVideoGoesByItsHeight) {
  const auto untagged = [](int height) {
    return first_frame(
               fmt::format("gst:fakesrc num-buffers=1 sizetype=fixed sizemax={} filltype=zero format=time ! "
                           "video/x-raw,format=I420,width=16,height={},framerate=1/1",
                           24 * height, height))
        .format;
  };
  EXPECT_EQ(untagged(576).matrix, kBt601);
  EXPECT_EQ(untagged(720).matrix, kBt709);
  EXPECT_FALSE(untagged(720).full_range);
}

TEST(SourceOrientation, EachTagTurnsAsGStreamersOwnVideoflipDoes) {
  for (const char* tag : {"rotate-0", "rotate-90", "rotate-180", "rotate-270", "flip-rotate-0",
                          "flip-rotate-90", "flip-rotate-180", "flip-rotate-270"}) {
    const std::string tagged = fmt::format("gst:{} ! taginject tags=image-orientation={}",
                                           test_pattern(1, {64, 48}, "format=RGB"), tag);
    Frame flipped = first_frame(tagged + " ! videoflip video-direction=auto");
    flipped.format.orientation = {};
    EXPECT_EQ(to_rgb(first_frame(tagged)), to_rgb(flipped)) << tag;
  }
}

TEST(SourceOrientation, APhotoFollowsItsExifTag) {
  const testing::TempFolder folder;
  const std::string photo =
      record(test_pattern(1) + " ! jpegenc ! taginject tags=image-orientation=rotate-90 ! jifmux",
             folder.path() / "a.jpg");
  EXPECT_EQ(first_frame(photo).format.upright(), (Size{48, 64}));
}

TEST(PhoneClips, HaveTheirTrueFormat) {
  SKIP_WITHOUT_DATA();
  const auto clip = [](const char* name) { return first_frame(testing::data_folder() / "video" / name); };
  EXPECT_EQ(clip("bt601.mov").format.matrix, kBt601);

  const Frame dark = clip("pixel7_videoOnly_cleaned.mp4");
  EXPECT_TRUE(dark.format.full_range);
  EXPECT_EQ(dark.format.orientation, exif_orientation(3));
  EXPECT_GT(mean_colour<ChannelOrder::gray>(dark)[0], 0);

  EXPECT_EQ(clip("sample_rotate_and_reflect.mp4").format.upright(), (Size{720, 1080}));

  const Frame deep = clip("hlg10-color-test.mp4");
  EXPECT_EQ(deep.format.bits, 10);
  EXPECT_EQ(deep.format.matrix, (YuvMatrix{0.2627, 0.0593}));
}

}  // namespace
}  // namespace spotter::pipeline
