#include "pipeline/path/cascade.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "pipeline/input/crop.h"
#include "pipeline/path/label_path.h"
#include "pipeline/scene/stream_clock.h"
#include "pipeline/scene/track.h"

namespace spotter::pipeline {
namespace {

class OwnStage final : public Stage {
 public:
  explicit OwnStage(const StageOptions& options)
      : workspace_(load_network(options.model)),
        path_(*workspace_.network(), {.thresholds = options.thresholds}) {
    check_stage_network(*workspace_.network());
  }

  Answer classify(const Frame& crop) override { return {network(), path_.label(workspace_, crop).labels}; }
  std::shared_ptr<const Network> network() const override { return workspace_.network(); }

 private:
  Workspace workspace_;
  LabelPath path_;
};

// Empty if the box lies outside the frame, as a script's may.
Rect with_margin(const Box& box, float margin, Size frame) {
  const auto edge = [](float position, int length) {
    return static_cast<int>(std::lround(std::clamp<float>(position, 0, length)));
  };
  const int left = edge(box.x - margin * box.width, frame.width);
  const int top = edge(box.y - margin * box.height, frame.height);
  return {left, top, edge(box.x + (1 + margin) * box.width, frame.width) - left,
          edge(box.y + (1 + margin) * box.height, frame.height) - top};
}

}  // namespace

ModelId id_of(const Network& network) { return {network.name(), network.version(), network.precision()}; }

void check_stage_network(const Network& network) {
  if (network.task() == Task::detect) {
    fail("{} is a detector, and a stage classifies crops. Name a classifier's card",
         network.card().file.string());
  }
}

Cascade::Cascade(std::vector<StageOptions> options, Stages stages)
    : options_(std::move(options)), stages_(std::move(stages)), crops_(options_.size()) {
  for (const StageOptions& stage : std::span(options_).subspan(stages_.size())) {
    in_context(fmt::format("stage \"{}\"", stage.name),
               [&] { stages_.push_back(std::make_shared<OwnStage>(stage)); });
  }
}

void Cascade::apply(const Frame& frame, std::span<Track> tracks, double now_s, Findings& findings) {
  for (Track& track : tracks) track.stages.resize(stages_.size());
  findings.stages.resize(stages_.size());
  for (size_t i = 0; i < stages_.size(); ++i) {
    ask_stage(i, frame, tracks, now_s);
    findings.stages[i] = {options_[i].name, id_of(*stages_[i]->network())};
  }
  for (Track& track : tracks) {
    if (track.published < 0) continue;
    for (const Track::InStage& state : track.stages) {
      if (state.verdict) track.label.stages.push_back(*state.verdict);
    }
    findings.labels[track.published].stages = track.label.stages;
  }
}

void Cascade::ask_stage(size_t index, const Frame& frame, std::span<Track> tracks, double now_s) {
  const StageOptions& options = options_[index];
  due_.clear();
  for (Track& track : tracks) {
    const std::optional<double> asked_s = track.stages[index].asked_s;
    if (track.id() != 0 && track.published >= 0 && is_among(track.label.name, options.classes) &&
        (!asked_s || has_lasted(now_s - *asked_s, options.every_s))) {
      due_.push_back(&track);
    }
  }
  // Those that were never asked for come first, and then those that have waited longest.
  std::ranges::sort(due_, {},
                    [&](const Track* track) { return std::pair(track->stages[index].asked_s, track->id()); });
  due_.resize(std::min<size_t>(due_.size(), options.max_crops));

  for (Track* track : due_) {
    Track::InStage& state = track->stages[index];
    state = {now_s};
    const Rect region = with_margin(track->box, options.margin, frame.format.upright());
    if (region.width == 0 || region.height == 0) continue;
    Frame crop = cropped(frame, region);
    crop.stamp.index = crops_[index]++;
    const Stage::Answer answer = stages_[index]->classify(crop);
    if (answer.labels.empty()) continue;
    const Label& top = answer.labels.front();
    state.verdict = {options.name, answer.network->version(), top.name, top.class_index, top.confidence};
  }
}

}  // namespace spotter::pipeline
