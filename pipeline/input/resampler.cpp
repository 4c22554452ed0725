#include "pipeline/input/resampler.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <list>

#include "pipeline/input/colour_mix.h"
#include "pipeline/input/scale_plan.h"

namespace spotter::pipeline {
namespace {

constexpr size_t kMostScalePlans = 16;

// A canvas without its order, which by now is in the colour mix. A line is a row of it, or a column if the
// frame is stored on its side.
struct LineTarget {
  std::uint8_t* data;
  std::ptrdiff_t line_stride;
  std::ptrdiff_t pixel_stride;
};

template <int kChannels>
void put_line(const std::uint8_t* pixels, int count, const LineTarget& target, int line) {
  std::uint8_t* place = target.data + line * target.line_stride;
  if (target.pixel_stride == kChannels) {
    std::memcpy(place, pixels, static_cast<size_t>(count) * kChannels);
    return;
  }
  for (int i = 0; i < count; ++i)
    std::memcpy(place + i * target.pixel_stride, pixels + i * kChannels, kChannels);
}

bool lies_within(const Rect& rect, Size size) {
  return rect.x >= 0 && rect.y >= 0 && rect.width > 0 && rect.height > 0 &&
         rect.x + rect.width <= size.width && rect.y + rect.height <= size.height;
}

}  // namespace

struct Resampler::State {
  const ScalePlan& plan_for(const FrameFormat& format, const Transform& transform) {
    const auto known = std::ranges::find_if(
        plans, [&](const ScalePlan& plan) { return plan.format == format && plan.transform == transform; });
    if (known != plans.end()) {
      plans.splice(plans.begin(), plans, known);
    } else {
      if (plans.size() == kMostScalePlans) plans.pop_back();
      plans.emplace_front(format, transform);
    }
    return plans.front();
  }

  template <ChannelOrder kOrder>
  void resample(const Frame& frame, const Transform& transform, const Canvas<kOrder>& canvas) {
    constexpr int kChannels = channel_count(kOrder);
    assert(transform.frame == frame.format.upright() && lies_within(transform.source, transform.frame));
    assert(lies_within(transform.target, canvas.size));
    const ScalePlan& plan = plan_for(frame.format, transform);
    const ColourMix mix = colour_mix(frame.format, kOrder);

    const Rect& rect = transform.target;
    LineTarget target{canvas.row(rect.y).data() + rect.x * kChannels, canvas.row_stride, kChannels};
    int length = rect.width;
    int lines = rect.height;
    if (frame.format.orientation.transpose) {
      std::swap(target.line_stride, target.pixel_stride);
      std::swap(length, lines);
    }
    const size_t padded = groups_for(length) * kGroupOutputs;
    values.resize(3 * padded);
    pixels.resize(3 * padded);

    for (int line = 0; line < lines; ++line) {
      for (int c = 0; c < mix.inputs; ++c) {
        plan.components[c].scale_line(frame.components[c], line, &values[c * padded]);
      }
      mix_row(mix, values.data(), padded, pixels.data());
      put_line<kChannels>(pixels.data(), length, target, line);
    }
  }

  std::list<ScalePlan> plans;  // the most recently used first
  std::vector<float> values;
  std::vector<std::uint8_t> pixels;
};

Resampler::Resampler() : state_(std::make_unique<State>()) {}
Resampler::~Resampler() = default;

void Resampler::resample(const Frame& frame, const Transform& transform, const AnyCanvas& canvas) {
  std::visit([&](const auto& typed) { state_->resample(frame, transform, typed); }, canvas);
}

RgbPicture to_rgb(const Frame& frame, Size size) {
  const Size upright = frame.format.upright();
  RgbPicture picture(size);
  Resampler().resample(frame, {upright, whole(upright), whole(size), Filter::area}, picture.canvas());
  return picture;
}

}  // namespace spotter::pipeline
