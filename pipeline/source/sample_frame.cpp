#include "pipeline/source/sample_frame.h"

#include <gst/video/video.h>

#include <algorithm>

#include "common/error.h"

namespace spotter::pipeline {
namespace {

class MappedVideo {
 public:
  explicit MappedVideo(GstSample* sample) {
    GstVideoInfo info;
    if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)) ||
        !gst_video_frame_map(&video, &info, gst_sample_get_buffer(sample), GST_MAP_READ)) {
      fail("the decoder gave a frame that cannot be read");
    }
  }
  ~MappedVideo() { gst_video_frame_unmap(&video); }
  MappedVideo(const MappedVideo&) = delete;
  MappedVideo& operator=(const MappedVideo&) = delete;

  GstVideoFrame video;
};

YuvMatrix matrix_of(const GstVideoInfo& info) {
  YuvMatrix matrix;
  if (gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &matrix.red, &matrix.blue)) return matrix;
  return info.height > 576 ? kBt709 : kBt601;
}

FrameFormat format_of(const GstVideoInfo& info, Orientation orientation) {
  const GstVideoFormatInfo& pixels = *info.finfo;
  FrameFormat format{.stored = {info.width, info.height},
                     .orientation = orientation,
                     .bits = static_cast<int>(pixels.depth[0]),
                     .shift = static_cast<int>(pixels.shift[0])};
  const GstVideoColorRange range = info.colorimetry.range;
  if (GST_VIDEO_INFO_IS_YUV(&info)) {
    format.colour = ColourModel::yuv;
    format.matrix = matrix_of(info);
    format.full_range = range == GST_VIDEO_COLOR_RANGE_0_255;
  } else {
    format.colour = GST_VIDEO_INFO_IS_GRAY(&info) ? ColourModel::grey : ColourModel::rgb;
    format.full_range = range != GST_VIDEO_COLOR_RANGE_16_235;
  }
  for (int c = 0; c < format.components(); ++c) {
    format.layout[c] = {pixels.pixel_stride[c], static_cast<int>(pixels.w_sub[c]),
                        static_cast<int>(pixels.h_sub[c])};
  }
  return format;
}

}  // namespace

GstPtr<GstCaps> frame_caps() {
  return GstPtr<GstCaps>(gst_caps_from_string(
      "video/x-raw, format={I420, YV12, NV12, NV21, NV16, NV24, Y41B, Y42B, Y444, YUY2, UYVY, YVYU, A420, "
      "AYUV, I420_10LE, I422_10LE, Y444_10LE, I420_12LE, I422_12LE, Y444_12LE, P010_10LE, P016_LE, RGB, BGR, "
      "RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR, GBR, GRAY8, GRAY16_LE}"));
}

Frame frame_of_sample(GstSample* sample, Orientation orientation) {
  const auto mapped = std::make_shared<MappedVideo>(sample);
  const GstVideoFrame& video = mapped->video;
  Frame frame{.format = format_of(video.info, orientation), .owner = mapped};
  for (int c = 0; c < frame.format.components(); ++c) {
    frame.components[c] = {GST_VIDEO_FRAME_COMP_DATA(&video, c), GST_VIDEO_FRAME_COMP_STRIDE(&video, c)};
  }
  // GStreamer 1.22's table for P010 puts V one byte after U, and not one sample.
  if (frame.format.sample_bytes() == 2 && frame.components[2].data - frame.components[1].data == 1) {
    ++frame.components[2].data;
  }
  return frame;
}

Orientation orientation_of_tag(std::string_view tag) {
  static constexpr std::array<std::string_view, 8> kInExifOrder{
      "rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
      "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270"};
  return exif_orientation(1 + static_cast<int>(std::ranges::find(kInExifOrder, tag) - kInExifOrder.begin()));
}

}  // namespace spotter::pipeline
