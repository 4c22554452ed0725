#include "pipeline/reuse/reuser.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

constexpr int kDenseFramesBeforeRelease = 1000;
constexpr float kWidestDoubt = 0.12f;
constexpr float kWatchedScore = 0.1f;
// Away from candidates, the dead band is so many times as wide.
constexpr int kFarBand = 4;
// A lookout is kept only where scores have proved fragile.
constexpr int kFarBandOnLookout = 2;
// A pixel that moves by more than this, and by more than noise that the dead band allows for, is motion.
constexpr int kMotionLevels = 24;
constexpr double kSceneChangeShare = 0.45;

Thresholds lowered(Thresholds thresholds, float highest) {
  const auto lower = [&](float& threshold) {
    threshold = std::clamp(threshold - kWidestDoubt, kLowestPartnerScore, highest);
  };
  lower(thresholds.standard);
  for (auto& [name, threshold] : thresholds.per_class) lower(threshold);
  thresholds.fallback.clear();
  return thresholds;
}

Sight sight_of(std::span<const Label> labels, const Selection& near) {
  const auto is_near = [&](const Label& label) {
    return label.confidence >= near.threshold(label.class_index);
  };
  return {.candidates = std::ranges::any_of(labels, is_near),
          .findings = !labels.empty() && labels[0].confidence >= kPartnerScore};
}

bool has_near_miss(std::span<const Label> labels, const Selection& published, float doubt) {
  return std::ranges::any_of(labels, [&](const Label& label) {
    const float lack = published.threshold(label.class_index) - label.confidence;
    return lack > 0 && lack <= doubt;
  });
}

}  // namespace

void Reuser::start(const Workspace& workspace, const Selection& published) {
  network_ = workspace.network();
  frame_size_ = workspace.transform().frame;
  // Without a decoder there are no scores to measure by.
  possible_ =
      network_->task() != Task::raw && engine::HeldRun::bytes_for(*network_->model()) <= most_held_bytes_;
  near_.emplace(lowered(published.thresholds(), kPartnerScore), network_->classes());
  watched_.emplace(lowered(published.thresholds(), kWatchedScore), network_->classes());
  compared_.emplace(Thresholds::for_scoring(kLowestPartnerScore, 300), network_->classes());
  governor_ = {};
  guard_.emplace(network_->width(), network_->height());
  held_.reset();
  light_ = {};
  total_ = {};
}

void Reuser::cut() {
  if (held_) held_->forget();
}

void Reuser::run(Workspace& workspace, const Selection& published) {
  if (workspace.network() != network_ || workspace.transform().frame != frame_size_)
    start(workspace, published);
  const bool new_light = light_.sees_new_light(workspace.pixels(), workspace.transform().target);
  if (new_light) governor_.light_changed();
  const double work =
      governor_.dead_band() == 0 ? run_dense(workspace) : run_held(workspace, published, new_light);
  averaged_frames_ = std::min(averaged_frames_ + 1, 300);
  mean_work_ += (work - mean_work_) / averaged_frames_;
  expects_dense_ = governor_.dead_band() == 0;
}

double Reuser::run_dense(Workspace& workspace) {
  workspace.run_unless_done();
  cut();
  if (held_ && ++dense_frames_ > kDenseFramesBeforeRelease) held_.reset();
  if (!possible_) return 1;
  network_->decode(workspace.results(), *near_, dense_);
  governor_.ran_dense(sight_of(dense_, *near_));
  return 1;
}

double Reuser::run_held(Workspace& workspace, const Selection& published, bool new_light) {
  const auto [x, y, width, height] = workspace.transform().target;
  if (!held_) held_.emplace(network_->model(), engine::Region{x, y, x + width, y + height});
  const engine::PixelBuffer input = workspace.pixels();
  const int dead_band = governor_.dead_band();
  if (guard_->watch_motion(held_->take_motion(input, kMotionLevels + 3 * dead_band)) > kSceneChangeShare) {
    governor_.scene_changed();
    return run_dense(workspace);
  }
  if (new_light) held_->forget();
  guard_->watch_drift(input);
  dense_frames_ = 0;

  const int far_band = (governor_.on_lookout() ? kFarBandOnLookout : kFarBand) * dead_band;
  const auto run = [&] {
    const double work = held_->run(input, {dead_band, far_band, guard_->near_regions(), guard_->regions()});
    network_->decode(held_->results(), *watched_, reused_);
    return work;
  };
  double work = run();
  const bool surprised = guard_->watch_candidates(reused_, *near_);
  const bool in_doubt = guard_->watch_scores(reused_, published, governor_.doubt());
  if ((surprised || in_doubt) && !governor_.on_lookout()) work += run();
  Sight sight = sight_of(reused_, *near_);
  sight.near_miss = has_near_miss(reused_, published, kWidestDoubt);
  governor_.ran_held(work, sight);
  if (governor_.wants_sample()) work += sample(input, published);
  workspace.show(held_->results());
  return work;
}

// The dense run serves the frame, and is held from then on.
double Reuser::sample(const engine::PixelBuffer& input, const Selection& published) {
  network_->decode(held_->results(), *compared_, reused_);
  held_->forget();
  const double work = held_->run(input, {});
  network_->decode(held_->results(), *compared_, dense_);
  Comparison comparison;
  comparison.add(dense_, reused_, published);
  if (total_.scores + total_.weak_scores + total_.findings > 1 << 20) total_ = {};
  total_ += comparison;
  governor_.sampled(comparison);
  return work;
}

ReuseReport Reuser::report() const {
  ReuseReport report{governor_.dead_band(), 1 - mean_work_};
  if (total_.findings > 0) report.agreement = 1 - static_cast<double>(total_.disagreements) / total_.findings;
  if (total_.scores > 0) report.score_error = total_.score_change / total_.scores;
  return report;
}

}  // namespace spotter::pipeline
