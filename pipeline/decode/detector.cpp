#include "pipeline/decode/detector.h"

#include <algorithm>
#include <tuple>

namespace spotter::pipeline {
namespace {

// Damaged weights give boxes that are inside out, or no numbers.
bool is_usable(const Box& box) {
  return box.width > 0 && box.height > 0 && std::isfinite(box.x + box.y + box.area());
}

// A total order, so that equal scores, which INT8 models give all the time, fall the same way each run.
bool ranks_below(const Candidate& a, const Candidate& b) {
  return std::tie(a.score, b.level, b.cell) < std::tie(b.score, a.level, a.cell);
}

// Greedy suppression, which tests each candidate against the kept boxes only, and stops when it has enough.
class KeptBoxes {
 public:
  void clear() {
    for (auto* column : {&boxes_.left, &boxes_.top, &boxes_.right, &boxes_.bottom, &boxes_.group})
      column->clear();
  }

  bool admit(const Box& box, int group, float iou_limit) {
    if (any_overlap(boxes_, box, group, iou_limit)) return false;
    boxes_.left.push_back(box.x);
    boxes_.top.push_back(box.y);
    boxes_.right.push_back(box.x + box.width);
    boxes_.bottom.push_back(box.y + box.height);
    boxes_.group.push_back(group);
    return true;
  }

 private:
  BoxColumns boxes_;
};

}  // namespace

Detector::Detector(const DecoderSetup& setup, float default_iou)
    : Decoder(Task::detect),
      iou_limit_(setup.spec.nms_iou.value_or(default_iou)),
      across_classes_(setup.spec.nms_across_classes) {
  if (setup.spec.normalized) expect_fractions(setup);
}

void Detector::expect_fractions(const DecoderSetup& setup) {
  box_scale_ = {static_cast<float>(setup.width), static_cast<float>(setup.height)};
}

std::vector<Candidate>& Detector::no_candidates() {
  thread_local std::vector<Candidate> found;
  found.clear();
  return found;
}

void Detector::decode(std::span<const engine::Tensor> outputs, const Selection& selection,
                      std::vector<Label>& labels) const {
  std::vector<Candidate>& found = no_candidates();
  find(outputs, selection, found);
  suppress(found, outputs, selection, labels);
}

void Detector::suppress(std::vector<Candidate>& found, std::span<const engine::Tensor> outputs,
                        const Selection& selection, std::vector<Label>& labels) const {
  thread_local KeptBoxes kept;
  kept.clear();
  std::ranges::sort(found, [](const Candidate& a, const Candidate& b) { return ranks_below(b, a); });

  size_t count = 0;
  for (const Candidate& candidate : found) {
    if (count == selection.thresholds().max_boxes) break;
    const auto [x, y, width, height] = candidate.box;
    const Box box{x * box_scale_.x, y * box_scale_.y, width * box_scale_.x, height * box_scale_.y};
    if (!is_usable(box)) continue;
    if (iou_limit_ < 1 && !kept.admit(box, across_classes_ ? 0 : candidate.class_index, iou_limit_)) continue;
    Label& label = reuse_label(labels, count++, classes_[candidate.class_index]);
    label.class_index = candidate.class_index;
    label.confidence = candidate.score;
    label.box = box;
    label.landmarks = landmarks(outputs, candidate);
  }
  labels.resize(count);
}

int index_of_largest(const float* values, int count, size_t step) {
  int best = 0;
  for (int i = 1; i < count; ++i) {
    if (values[i * step] > values[best * step]) best = i;
  }
  return best;
}

}  // namespace spotter::pipeline
