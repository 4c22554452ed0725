#include "pipeline/scene/label_filter.h"

#include <algorithm>

namespace spotter::pipeline {

void LabelFilter::apply(std::vector<Label>& labels, Size frame) {
  if (frame_ != frame) {
    frame_ = frame;
    masks_.clear();
    for (const Outline& mask : options_.masks) masks_.push_back(mask.in_pixels(frame));
  }
  std::erase_if(labels, [&](const Label& label) { return !admits(label); });
}

bool LabelFilter::admits(const Label& label) const {
  if (!label.best_guess && !is_among(label.name, options_.classes)) return false;
  if (!label.box) return true;
  const Box& box = *label.box;
  if (box.width < options_.min_size.width || box.height < options_.min_size.height) return false;
  if (const auto most = options_.max_size; most && (box.width > most->width || box.height > most->height)) {
    return false;
  }
  const Point point = anchor_of(box, options_.anchor, frame_);
  return std::ranges::none_of(masks_, [&](const auto& mask) { return contains(mask, point); });
}

}  // namespace spotter::pipeline
