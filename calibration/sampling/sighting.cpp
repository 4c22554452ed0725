#include "calibration/sampling/sighting.h"

#include <algorithm>

#include "calibration/evaluation/predict.h"
#include "calibration/metrics/agreement.h"

namespace spotter::calibration {
namespace {

template <pipeline::ChannelOrder kOrder, typename Byte>
pipeline::Frame frame_of_part(pipeline::PictureView<kOrder, Byte> view, pipeline::Rect part) {
  return pipeline::frame_of(pipeline::PictureView<kOrder>{
      view.row(part.y).data() + part.x * view.kChannels, {part.width, part.height}, view.row_stride});
}

// From a grid of points, because it runs on the stream's own worker.
double sampled_brightness(const pipeline::Frame& frame) {
  constexpr int kPoints = 24;
  const auto [width, height] = frame.format.stored;
  int sum = 0;
  for (int c = 0; c < frame.format.components(); ++c) {
    for (int y = 0; y < kPoints; ++y) {
      const auto* row =
          frame.components[c].data + (2 * y + 1) * height / (2 * kPoints) * frame.components[c].row_stride;
      for (int x = 0; x < kPoints; ++x)
        sum += row[(2 * x + 1) * width / (2 * kPoints) * frame.format.layout[c].step];
    }
  }
  return 1.0 * sum / (kPoints * kPoints * frame.format.components());
}

}  // namespace

Sighting::Sighting(const Served& served)
    : network(served.workspace.network()),
      selection(served.selection),
      frame(served.frame),
      input(served.workspace.served()),
      from_file(served.from_file) {
  std::vector<pipeline::Label> labels;
  served.workspace.decode({comparison_thresholds(network->task(), selection), network->classes()}, labels);
  findings = findings_of(labels);
}

pipeline::Thresholds comparison_thresholds(Task task, const pipeline::Selection& selection) {
  pipeline::Thresholds thresholds = scoring_thresholds(task, comparison_floor(selection));
  // In a crowd, a partner must not be lost for standing just past the end of the list.
  thresholds.max_boxes = 2 * selection.thresholds().max_boxes;
  return thresholds;
}

std::vector<Finding> reported(Task task, std::vector<Finding> findings,
                              const pipeline::Selection& selection) {
  if (task == Task::classify) {
    findings.resize(std::min<size_t>(findings.size(), 1));
  } else {
    std::erase_if(findings,
                  [&](const Finding& one) { return one.score < selection.threshold(one.class_index); });
  }
  return findings;
}

pipeline::Frame frame_of_input(const pipeline::ServedInput& input) {
  return std::visit(
      [&](const auto& picture) { return frame_of_part(picture.view(), input.transform.target); },
      input.picture);
}

double brightness_of(const pipeline::ServedInput& input) { return sampled_brightness(frame_of_input(input)); }

double brightness_of(const pipeline::Workspace& workspace) {
  return sampled_brightness(
      std::visit([&](const auto& canvas) { return frame_of_part(canvas, workspace.transform().target); },
                 workspace.input()));
}

double PlayedTime::advance(const pipeline::FrameStamp& stamp) {
  // A cut counts as one frame of ordinary video, so that time passes for a looping still too.
  constexpr double kCutSeconds = 0.04;
  if (last_) {
    const bool cut = stamp.epoch != last_->epoch || stamp.pts_ns <= last_->pts_ns;
    seconds_ += cut ? kCutSeconds : 1e-9 * (stamp.pts_ns - last_->pts_ns);
  }
  last_ = stamp;
  return seconds_;
}

}  // namespace spotter::calibration
