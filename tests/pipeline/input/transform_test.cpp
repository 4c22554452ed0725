#include "pipeline/input/transform.h"

#include <gtest/gtest.h>

namespace spotter::pipeline {
namespace {

Transform fit_whole(Size frame, Size input, Resize resize) {
  return fit(frame, whole(frame), input, {.resize = resize});
}

TEST(Transform, PlacesThePictureForEachMode) {
  EXPECT_EQ(fit_whole({1920, 1080}, {640, 640}, Resize::stretch).target, (Rect{0, 0, 640, 640}));
  EXPECT_EQ(fit_whole({1920, 1080}, {640, 640}, Resize::letterbox).target, (Rect{0, 140, 640, 360}));
  EXPECT_EQ(fit_whole({1080, 1920}, {416, 416}, Resize::letterbox_corner).target, (Rect{0, 0, 234, 416}));
  const Transform crop = fit_whole({640, 480}, {224, 224}, Resize::crop);
  EXPECT_EQ(crop.source, (Rect{110, 30, 420, 420}));
  EXPECT_EQ(crop.target, (Rect{0, 0, 224, 224}));
  EXPECT_EQ(crop.filter, Filter::area);
}

TEST(Transform, BoxesReturnThroughTheRoundedSize) {
  // 79 rows become 26.75 and so 27: the axes have different scales.
  const Transform transform = fit_whole({189, 79}, {64, 64}, Resize::letterbox);
  ASSERT_EQ(transform.target, (Rect{0, 18, 64, 27}));
  EXPECT_EQ(transform.to_frame(Box{0, 18, 64, 27}), (Box{0, 0, 189, 79}));
  EXPECT_EQ(transform.to_frame(Point{32, 31.5f}), (Point{94.5f, 39.5f}));
}

TEST(Transform, ClipsBoxesToTheFrame) {
  const Transform transform = fit_whole({200, 100}, {100, 100}, Resize::letterbox);
  EXPECT_EQ(transform.to_frame(Box{-10, 0, 60, 50}), (Box{0, 0, 100, 50}));
  EXPECT_EQ(transform.to_frame(Box{10, 0, 20, 20}).area(), 0);
}

TEST(Transform, KeepsAtLeastOnePixel) {
  EXPECT_EQ(fit_whole({4000, 1}, {64, 64}, Resize::letterbox).target.height, 1);
  EXPECT_EQ(fit_whole({1, 1}, {224, 64}, Resize::crop).source, (Rect{0, 0, 1, 1}));
}

}  // namespace
}  // namespace spotter::pipeline
