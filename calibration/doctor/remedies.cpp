#include "calibration/doctor/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "calibration/evaluation/channel_check.h"

namespace spotter::calibration {
namespace {

using pipeline::ChannelOrder;
using pipeline::InputSpec;

struct Scaling {
  float range;
  std::array<float, 3> mean{0, 0, 0};  // for red, green and blue
  std::array<float, 3> std{1, 1, 1};
};

// Nearly every published model uses one of these.
constexpr std::array<Scaling, 5> kUsualScalings{{
    {255},
    {1},
    {1, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}},
    {1, {0.485f, 0.456f, 0.406f}, {0.229f, 0.224f, 0.225f}},
    {255, {123.68f, 116.78f, 103.94f}},
}};

InputSpec with_reversed_statistics(InputSpec input) {
  std::ranges::reverse(input.mean);
  std::ranges::reverse(input.std);
  return input;
}

InputSpec with_scaling(InputSpec input, const Scaling& scaling) {
  input.range = scaling.range;
  input.mean = scaling.mean;
  input.std = scaling.std;
  return input.channels == ChannelOrder::bgr ? with_reversed_statistics(input) : input;
}

// Whether black and white come out the same, to a hundredth of the distance between them.
bool scales_alike(const InputSpec& a, const InputSpec& b) {
  for (int c = 0; c < channel_count(a.channels); ++c) {
    for (const float level : {0.0f, 1.0f}) {
      const auto seen = [&](const InputSpec& input) {
        return (level * input.range - input.mean[c]) / input.std[c];
      };
      if (std::abs(seen(a) - seen(b)) > 0.01f * std::abs(a.range / a.std[c])) return false;
    }
  }
  return true;
}

std::vector<InputSpec> other_scalings(const InputSpec& current) {
  std::vector<InputSpec> inputs{current};
  const auto add = [&](const InputSpec& input) {
    if (std::ranges::none_of(inputs, [&](const auto& other) { return scales_alike(other, input); })) {
      inputs.push_back(input);
    }
  };
  // A mean that was written for the other range.
  InputSpec other_range = current;
  other_range.range = current.range == 1 ? 255 : 1;
  if ((current.mean[0] > 1) == (other_range.range > 1) && current.mean[0] != 0) add(other_range);
  for (const Scaling& scaling : kUsualScalings) add(with_scaling(current, scaling));
  inputs.erase(inputs.begin());
  return inputs;
}

std::string scaling_text(const InputSpec& input) {
  const size_t channels = channel_count(input.channels);
  return fmt::format(R"("range": {}, "mean": [{}], "std": [{}])", input.range,
                     fmt::join(std::span(input.mean).first(channels), ", "),
                     fmt::join(std::span(input.std).first(channels), ", "));
}

}  // namespace

std::string_view to_string(Setting setting) {
  constexpr std::array<std::string_view, 4> kNames{"channels", "scaling", "resize", "class_offset"};
  return kNames[static_cast<int>(setting)];
}

std::vector<Remedy> remedies_for(const Variant& current, bool has_labels) {
  std::vector<Remedy> remedies;
  const auto add = [&](Setting setting, std::string change, const InputSpec& input) {
    remedies.push_back({setting, std::move(change), {input, current.class_offset}});
  };
  if (InputSpec input = current.input; input.channels != ChannelOrder::gray) {
    input.channels = other_order(input.channels);
    add(Setting::channels, fmt::format(R"("channels": "{}")", to_string(input.channels)), input);
  }
  for (const InputSpec& input : other_scalings(current.input))
    add(Setting::scaling, scaling_text(input), input);
  for (size_t mode = 0; mode < pipeline::kResizeNames.size(); ++mode) {
    InputSpec input = current.input;
    input.resize = static_cast<pipeline::Resize>(mode);
    if (input != current.input)
      add(Setting::resize, fmt::format(R"("resize": "{}")", to_string(input.resize)), input);
  }
  if (has_labels) {
    remedies.push_back({Setting::class_offset,
                        "the labels count one too high: remove the label file's first line, or number the "
                        "dataset's classes from 0",
                        {current.input, current.class_offset + 1}});
    remedies.push_back(
        {Setting::class_offset,
         "the labels count one too low: add a first line, such as \"background\", to the label file",
         {current.input, current.class_offset - 1}});
  }
  return remedies;
}

}  // namespace spotter::calibration
