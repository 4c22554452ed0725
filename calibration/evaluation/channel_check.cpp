#include "calibration/evaluation/channel_check.h"

#include <fmt/core.h>

#include <array>

#include "calibration/evaluation/merit.h"

namespace spotter::calibration {
namespace {

constexpr size_t kChannelCheckFrames = 64;
constexpr double kLeastGainOnOneScene = 0.15;

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"supported", "suspect", "undetermined"};
  return kNames[static_cast<int>(verdict)];
}

pipeline::ChannelOrder other_order(pipeline::ChannelOrder order) {
  return order == pipeline::ChannelOrder::rgb ? pipeline::ChannelOrder::bgr : pipeline::ChannelOrder::rgb;
}

Verdict judge_gain(const std::optional<Estimate>& gain, Sampling sampling) {
  // One camera shows few things, and a model may happen to like them in false colours.
  const double margin = sampling == Sampling::consecutive ? kLeastGainOnOneScene : 0;
  if (gain && gain->low > margin) return Verdict::suspect;
  if (gain && gain->high < -margin) return Verdict::supported;
  return Verdict::undetermined;
}

ChannelCheck judge_channel_order(pipeline::ChannelOrder order, const std::optional<Estimate>& gain,
                                 Sampling sampling) {
  if (order == pipeline::ChannelOrder::gray) return {Verdict::supported, "a grey model has no channel order"};
  if (!gain) return {Verdict::undetermined, "the model finds nothing in these frames in either order"};
  const auto own = to_string(order);
  const auto other = to_string(other_order(order));
  const Verdict verdict = judge_gain(gain, sampling);
  if (verdict == Verdict::suspect) {
    return {
        Verdict::suspect,
        fmt::format("the model does {:.0f}% better with {} than with the card's {}; set \"channels\": \"{}\"",
                    100 * gain->value, other, own, other)};
  }
  if (verdict == Verdict::supported) {
    return {Verdict::supported, fmt::format("the model does {:.0f}% worse with {} than with the card's {}",
                                            -100 * gain->value, other, own)};
  }
  return {Verdict::undetermined, fmt::format("these frames do not tell {} from {}", own, other)};
}

ChannelCheck check_channel_order(const NetworkPointer& network, const Dataset& dataset, Job& job) {
  pipeline::Card card = network->card();
  const pipeline::ChannelOrder order = card.input.channels;
  if (order == pipeline::ChannelOrder::gray)
    return judge_channel_order(order, std::nullopt, dataset.sampling());
  card.input.channels = other_order(order);
  const auto results =
      predict({network, std::make_shared<pipeline::Network>(card)}, dataset.spread(kChannelCheckFrames), job,
              "Checking the channel order", kMeritFloor);
  const Task task = scoring_task(*network, dataset);
  return judge_channel_order(
      order, merit_gain(merits(task, results[0]), merits(task, results[1]), dataset.sampling()),
      dataset.sampling());
}

}  // namespace spotter::calibration
