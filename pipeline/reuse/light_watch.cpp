#include "pipeline/reuse/light_watch.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

constexpr double kLightChange = 1.3;
constexpr int kFramesLightIsKnown = 1000;
// Keeps the ratio of two black pictures from being noise.
constexpr double kBlackLevel = 8;

double mean_level(const engine::PixelBuffer& input, const Rect& picture) {
  double sum = 0;
  int count = 0;
  for (int y = picture.y; y < picture.y + picture.height; y += 16) {
    for (int i = picture.x * input.channels; i < (picture.x + picture.width) * input.channels;
         i += 64, ++count)
      sum += input.data[y * input.row_stride + i];
  }
  return sum / std::max(count, 1);
}

}  // namespace

bool LightWatch::sees_new_light(const engine::PixelBuffer& input, const Rect& picture) {
  const double level = kBlackLevel + mean_level(input, picture);
  ++frame_;
  std::erase_if(known_, [&](const Light& light) { return frame_ - light.last_frame > kFramesLightIsKnown; });
  for (Light& light : known_) {
    if (level >= light.level * kLightChange || light.level >= level * kLightChange) continue;
    light.last_frame = frame_;
    return false;
  }
  known_.push_back({level, frame_});
  return frame_ > 1;
}

}  // namespace spotter::pipeline
