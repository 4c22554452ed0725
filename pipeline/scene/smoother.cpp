#include "pipeline/scene/smoother.h"

#include <cmath>

#include "pipeline/scene/stream_clock.h"

namespace spotter::pipeline {
namespace {

// Of each frame. The classes behind them count as 0.
constexpr int kSmoothedClasses = 16;

}  // namespace

Smoother::Smoother(const std::vector<std::string>& classes, double smooth_s)
    : smooth_s_(smooth_s),
      candidates_(Thresholds::for_scoring(0, 1, kSmoothedClasses), classes),
      averages_(engine::DataType::f32, {1, std::ssize(classes)}),
      decoder_(make_decoder({.spec = {.decoder = "probabilities"},
                             .outputs = {averages_.type()},
                             .output_names = {"averages"},
                             .labels = classes})) {}

void Smoother::smooth(std::vector<Label>& labels, const Selection& selection, double now_s) {
  const float kept = last_s_ ? static_cast<float>(std::exp((*last_s_ - now_s) / smooth_s_)) : 0;
  last_s_ = now_s;
  const auto averages = averages_.as<float>();
  // Left to decay, an average would become a denormal number, and those are slow.
  for (float& average : averages) average = average < 1e-12f ? 0 : average * kept;
  for (const Label& label : labels) averages[label.class_index] += (1 - kept) * label.confidence;
  decoder_->decode({&averages_, 1}, selection, labels);
}

void Smoother::watch(Findings& findings, double now_s) {
  const std::string_view first = findings.labels.empty() ? std::string_view() : findings.labels[0].name;
  if (first != leading_) {
    leading_ = first;
    leading_s_ = now_s;
  }
  if (leading_ == announced_ || !has_lasted(now_s - leading_s_, smooth_s_ / 2)) return;
  findings.events.push_back({.kind = SceneEvent::Kind::change,
                             .label = findings.labels.empty() ? Label() : findings.labels[0],
                             .duration_s = leading_s_ - announced_s_,
                             .previous = announced_});
  announced_ = leading_;
  announced_s_ = leading_s_;
}

}  // namespace spotter::pipeline
