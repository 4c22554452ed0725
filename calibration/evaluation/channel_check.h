#pragma once

#include <string>
#include <string_view>

#include "calibration/evaluation/predict.h"
#include "calibration/metrics/estimate.h"

namespace spotter::calibration {

// What the evidence says of a card's setting, held against another.
enum class Verdict { supported, suspect, undetermined };

std::string_view to_string(Verdict verdict);

struct ChannelCheck {
  Verdict verdict = Verdict::undetermined;
  std::string reason;  // a sentence for the user, with the figures and, if suspect, the cure
};

pipeline::ChannelOrder other_order(pipeline::ChannelOrder order);

// On a setting, by the merit_gain() of another value over it.
Verdict judge_gain(const std::optional<Estimate>& gain, Sampling sampling);

// `gain` is the merit_gain() of the other order over the card's.
ChannelCheck judge_channel_order(pipeline::ChannelOrder order, const std::optional<Estimate>& gain,
                                 Sampling sampling);

// Runs the network on some of the dataset as its card says and with red and blue exchanged. It goes by
// the labels where there are any, and by the model's confidence.
ChannelCheck check_channel_order(const NetworkPointer& network, const Dataset& dataset, Job& job);

}  // namespace spotter::calibration
