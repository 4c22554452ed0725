#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/decode/decoder.h"
#include "pipeline/decode/scan.h"

namespace spotter::pipeline {

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

// No logit below this has a sigmoid of `probability` or more, whatever the rounding.
inline float logit_floor(float probability) {
  const float safe = probability * 0.999f;
  return std::log(safe / (1 - safe));
}

inline Box centred_box(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, width, height};
}

inline Box corner_box(std::span<const float> corners) {
  return {corners[0], corners[1], corners[2] - corners[0], corners[3] - corners[1]};
}

// A box that passed its threshold and has yet to survive suppression.
struct Candidate {
  Box box;
  float score = 0;
  int class_index = 0;
  int cell = 0;  // with `level`, where a decoder finds the candidate's landmarks again
  int level = 0;
};

// What all detectors share. A subclass finds candidates, testing raw scores before it decodes any box.
class Detector : public Decoder {
 public:
  void decode(std::span<const engine::Tensor> outputs, const Selection& selection,
              std::vector<Label>& labels) const final;

 protected:
  static constexpr float kUsualIou = 0.45f;

  // `default_iou` applies where the card has no nms_iou; 1 suppresses nothing.
  explicit Detector(const DecoderSetup& setup, float default_iou = kUsualIou);

  // Boxes are in pixels, or in fractions of the input after expect_fractions().
  virtual void find(std::span<const engine::Tensor> outputs, const Selection& selection,
                    std::vector<Candidate>& found) const = 0;
  // Asked only of the candidates that survive.
  virtual std::optional<Landmarks> landmarks(std::span<const engine::Tensor>, const Candidate&) const {
    return std::nullopt;
  }

  void expect_fractions(const DecoderSetup& setup);
  // An empty list that keeps its memory, and the way from there to labels.
  static std::vector<Candidate>& no_candidates();
  void suppress(std::vector<Candidate>& found, std::span<const engine::Tensor> outputs,
                const Selection& selection, std::vector<Label>& labels) const;

 private:
  float iou_limit_;
  bool across_classes_;
  Point box_scale_{1, 1};
};

// For a table with `width` values a row, whose class scores are the first `classes` from `offset`: calls
// visit(row, best class, its score) for each row that passes. The scan skips other rows by whole vectors.
template <typename Visit>
void for_each_passing_row(std::span<const float> table, size_t width, size_t offset, size_t classes,
                          const Selection& selection, const Visit& visit) {
  for (size_t hit = 0; (hit = find_at_least(table, hit, selection.lowest())) < table.size();) {
    const size_t row = hit / width;
    const auto scores = table.subspan(row * width + offset, classes);
    const int best = index_of_largest(scores);
    if (scores[best] >= selection.threshold(best)) visit(static_cast<int>(row), best, scores[best]);
    hit = (row + 1) * width + offset;
  }
}

// The first of the largest among `count` values that lie `step` apart.
int index_of_largest(const float* values, int count, size_t step);

}  // namespace spotter::pipeline
