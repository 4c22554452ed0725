#include <algorithm>

#include "pipeline/decode/kinds/yolox.h"

namespace spotter::pipeline {
namespace {

// Four outputs for each stride: class, objectness, a box as in YOLOX, and five landmarks.
class Yunet final : public Detector {
 public:
  explicit Yunet(const DecoderSetup& setup) : Detector(setup) {
    constexpr std::string_view kNeeded = "outputs of 1, 1, 4 and 10 values a cell for each stride";
    const auto width = [&](size_t output) { return setup.outputs[output].shape.back(); };
    levels_ = levels_of(setup, 4, kNeeded);
    for (Level& level : levels_) {
      std::ranges::sort(level.outputs, {}, width);
      if (!std::ranges::equal(level.outputs, std::array{1, 1, 4, 10}, {}, width))
        refuse_outputs(setup, kNeeded);
    }
    classes_ = setup.labels.empty() ? std::vector<std::string>{"face"} : class_names(setup, 1);
  }

 private:
  enum Part { kClass, kObjectness, kBox, kLandmarks };

  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    // The score is the geometric mean of the two, so neither may be below the threshold's square.
    const float threshold = selection.threshold(0);
    const float floor = threshold * threshold * 0.999f;
    for (int level = 0; level < levels_.size(); ++level) {
      const auto part = [&](Part which) { return outputs[levels_[level].outputs[which]].as<float>(); };
      const auto objectness = part(kObjectness);
      const auto classes = part(kClass);
      const auto boxes = part(kBox);
      for (int cell = 0; (cell = find_at_least(objectness, cell, floor)) < objectness.size(); ++cell) {
        const float score =
            std::sqrt(std::min(objectness[cell], 1.0f) * std::clamp(classes[cell], 0.0f, 1.0f));
        if (score >= threshold) {
          found.push_back(
              {yolox_box(boxes.subspan(cell * 4), levels_[level].grid, cell), score, 0, cell, level});
        }
      }
    }
  }

  std::optional<Landmarks> landmarks(std::span<const engine::Tensor> outputs,
                                     const Candidate& face) const override {
    const Level& level = levels_[face.level];
    const float* offset = &outputs[level.outputs[kLandmarks]].as<float>()[face.cell * 10];
    const Point corner = level.grid.corner(face.cell);
    Landmarks points;
    for (Point& point : points) {
      point = {corner.x + offset[0] * level.grid.stride, corner.y + offset[1] * level.grid.stride};
      if (!std::isfinite(point.x + point.y)) return std::nullopt;
      offset += 2;
    }
    return points;
  }

  std::vector<Level> levels_;
};

}  // namespace

std::unique_ptr<const Decoder> make_yunet(const DecoderSetup& setup) {
  return std::make_unique<Yunet>(setup);
}

}  // namespace spotter::pipeline
