#include "pipeline/reuse/reuser.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

constexpr int kDenseFramesBeforeRelease = 1000;
constexpr float kWidestDoubt = 0.12f;
constexpr float kEvidenceScore = 0.25f;
// A pixel that moves by more than this, and by more than noise that the dead band allows for, is motion.
constexpr int kMotionLevels = 24;
constexpr double kSceneChangeShare = 0.45;
constexpr double kLightChange = 1.3;

Thresholds near_thresholds(Thresholds thresholds) {
  const auto lower = [](float& threshold) {
    threshold = std::clamp(threshold - kWidestDoubt, kLeastComparedScore, kEvidenceScore);
  };
  lower(thresholds.standard);
  for (auto& [name, threshold] : thresholds.per_class) lower(threshold);
  thresholds.fallback.clear();
  return thresholds;
}

bool has_findings(std::span<const Label> labels) {
  return !labels.empty() && labels[0].confidence >= kEvidenceScore;
}

}  // namespace

void Reuser::start(const Workspace& workspace, const Selection& published) {
  network_ = workspace.network();
  frame_size_ = workspace.transform().frame;
  // Without a decoder there are no scores to measure by.
  possible_ =
      network_->task() != Task::raw && engine::HeldRun::bytes_for(*network_->model()) <= most_held_bytes_;
  near_.emplace(near_thresholds(published.thresholds()), network_->classes());
  compared_.emplace(Thresholds::for_scoring(kLeastComparedScore, 300), network_->classes());
  governor_ = {};
  guard_.emplace(network_->width(), network_->height());
  held_.reset();
  light_ = 0;
  total_ = {};
}

void Reuser::cut() {
  if (held_) held_->forget();
}

void Reuser::decode(std::span<const engine::Tensor> outputs, const Selection& selection,
                    std::vector<Label>& labels) const {
  network_->decoder().decode(outputs.first(network_->output_names().size()), selection, labels);
}

void Reuser::run(Workspace& workspace, const Selection& published) {
  if (workspace.network() != network_ || workspace.transform().frame != frame_size_)
    start(workspace, published);
  watch_light(workspace.pixels(), workspace.transform().target);
  const double work = governor_.dead_band() == 0 ? run_dense(workspace) : run_held(workspace, published);
  averaged_frames_ = std::min(averaged_frames_ + 1, 300);
  mean_work_ += (work - mean_work_) / averaged_frames_;
  expects_dense_ = governor_.dead_band() == 0;
}

// A dead band is so many levels, whatever the picture's contrast. Letterbox bars are left out.
void Reuser::watch_light(const engine::PixelBuffer& input, const Rect& picture) {
  double light = 0;
  int count = 0;
  for (int y = picture.y; y < picture.y + picture.height; y += 16) {
    for (int i = picture.x * input.channels; i < (picture.x + picture.width) * input.channels; i += 64, ++count)
      light += input.data[y * input.row_stride + i];
  }
  light = 8 + light / std::max(count, 1);
  if (light_ > 0 && light < light_ * kLightChange && light_ < light * kLightChange) return;
  if (light_ > 0) {
    governor_.light_changed();
    cut();
  }
  light_ = light;
}

double Reuser::run_dense(Workspace& workspace) {
  workspace.run_unless_done();
  cut();
  if (held_ && ++dense_frames_ > kDenseFramesBeforeRelease) held_.reset();
  if (!possible_) return 1;
  decode(workspace.outputs(), *near_, dense_);
  governor_.ran_dense(has_findings(dense_));
  return 1;
}

double Reuser::run_held(Workspace& workspace, const Selection& published) {
  if (!held_) held_.emplace(network_->model());
  const engine::PixelBuffer input = workspace.pixels();
  const int dead_band = governor_.dead_band();
  if (guard_->watch_motion(held_->take_motion(input, kMotionLevels + 2 * dead_band)) > kSceneChangeShare) {
    governor_.scene_changed();
    return run_dense(workspace);
  }
  dense_frames_ = 0;

  double work = held_->run(input, dead_band, guard_->regions());
  decode(held_->outputs(), *near_, reused_);
  if (guard_->watch_scores(reused_, published, governor_.doubt()))
    work += held_->run(input, dead_band, guard_->regions());
  governor_.ran_held(work);
  if (!governor_.wants_sample(has_findings(reused_))) {
    workspace.show(held_->outputs());
    return work;
  }
  // The frame is served from the dense run, which it has paid for.
  workspace.run_unless_done();
  decode(workspace.outputs(), *compared_, dense_);
  decode(held_->outputs(), *compared_, reused_);
  Comparison comparison;
  comparison.add(dense_, reused_, published);
  if (total_.scores + total_.weak_scores + total_.findings > 1 << 20) total_ = {};
  total_ += comparison;
  governor_.sampled(comparison);
  // What a wider band has kept back would else stay.
  if (governor_.dead_band() < dead_band) held_->forget();
  return work + 1;
}

ReuseReport Reuser::report() const {
  ReuseReport report{governor_.dead_band(), 1 - mean_work_};
  if (total_.findings > 0) report.agreement = 1 - static_cast<double>(total_.disagreements) / total_.findings;
  if (total_.scores > 0) report.score_error = total_.score_change / total_.scores;
  return report;
}

}  // namespace spotter::pipeline
