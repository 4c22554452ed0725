// Times the step from a decoded 1080p frame to a model's input, beside GStreamer's own elements.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "pipeline/input/resampler.h"
#include "pipeline/source/source.h"

namespace {

using namespace spotter::pipeline;

constexpr int kFrames = 120;
// Together they are larger than a core's own caches, as a decoder's frames are.
constexpr int kDistinctFrames = 6;
constexpr int kRounds = 5;

struct Case {
  const char* format;
  Size input;
  Resize resize;
  int exif_tag = 1;
};

std::string pattern(const Case& test, int frames) {
  return fmt::format(
      "videotestsrc pattern=black num-buffers={} ! video/x-raw,format={},width=1920,height=1080", frames,
      test.format);
}

// Milliseconds of this process's CPU time for each frame, in the best round.
template <typename Work>
double best_time(const Work& work) {
  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kFrames);
  }
  return best;
}

Transform transform_for(const Case& test) {
  const Size upright = exif_orientation(test.exif_tag).transpose ? Size{1080, 1920} : Size{1920, 1080};
  return fit(upright, whole(upright), test.input, {.resize = test.resize});
}

double time_spotter(const Case& test) {
  Source source({"gst:" + pattern(test, kDistinctFrames)});
  std::vector<Frame> frames;
  while (auto frame = source.next()) {
    frame->format.orientation = exif_orientation(test.exif_tag);
    frames.push_back(*frame);
  }
  const Transform transform = transform_for(test);
  BgrPicture input(test.input);
  Resampler resampler;
  return best_time([&] {
    for (int i = 0; i < kFrames; ++i)
      resampler.resample(frames[i % frames.size()], transform, input.canvas());
  });
}

// One frame again and again, so that making it costs next to nothing.
double time_elements(const Case& test, const std::string& elements) {
  const std::string description =
      fmt::format("gst:{} ! imagefreeze num-buffers={} ! {}", pattern(test, 1), kFrames, elements);
  return best_time([&] {
    Source source({description});
    while (source.next()) continue;
  });
}

// Scaling first, the cheaper order, and with neither bars nor turning nor cropping.
double time_gstreamer(const Case& test) {
  const Rect target = transform_for(test).target;
  const auto [width, height] = exif_orientation(test.exif_tag).transpose ? Size{target.height, target.width}
                                                                         : Size{target.width, target.height};
  return time_elements(test, fmt::format("videoscale add-borders=false ! video/x-raw,width={},height={} ! "
                                         "videoconvert ! video/x-raw,format=BGR",
                                         width, height)) -
         time_elements(test, "identity");
}

}  // namespace

int main() try {
  fmt::print("{:<44}{:>12}{:>14}\n", "From 1920x1080", "Spotter, ms", "GStreamer, ms");
  for (const Case& test :
       {Case{"I420", {640, 640}, Resize::letterbox}, Case{"NV12", {640, 640}, Resize::letterbox},
        Case{"I420_10LE", {640, 640}, Resize::letterbox}, Case{"I420", {640, 640}, Resize::letterbox, 6},
        Case{"I420", {416, 416}, Resize::letterbox_corner}, Case{"I420", {320, 320}, Resize::stretch},
        Case{"I420", {224, 224}, Resize::crop}}) {
    const std::string name = fmt::format("{} to {}x{} {}{}", test.format, test.input.width, test.input.height,
                                         to_string(test.resize), test.exif_tag == 1 ? "" : ", turned");
    fmt::print("{:<44}{:>12.3f}{:>14.3f}\n", name, time_spotter(test), time_gstreamer(test));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
