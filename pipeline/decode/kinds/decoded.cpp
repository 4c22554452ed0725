#include "common/error.h"
#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// Rows of x1, y1, x2, y2, score and class, from a model that needs no suppression or does its own.
class DecodedRows final : public Detector {
 public:
  explicit DecodedRows(const DecoderSetup& setup) : Detector(setup, /*default_iou=*/1) {
    constexpr std::string_view kNeeded = "one output of [1, boxes, 6]";
    if (sole_matrix(setup, kNeeded).columns != kWidth) refuse_outputs(setup, kNeeded);
    if (setup.labels.empty())
      fail("the decoder \"decoded\" cannot tell the number of classes; give \"labels\"");
    classes_ = setup.labels;
  }

 private:
  static constexpr int kWidth = 6;

  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    const auto table = outputs[0].as<float>();
    for (int row = 0, rows = table.size() / kWidth; row < rows; ++row) {
      const auto values = table.subspan(row * kWidth, kWidth);
      const float score = values[4];
      const float number = std::round(values[5]);
      const bool is_finding = score >= selection.lowest() && number >= 0;  // unused rows have the class -1
      if (!is_finding) continue;
      if (number >= classes_.size()) {
        fail("the model reports class {}, but there are only {} labels; give one for each class", number,
             classes_.size());
      }
      const int class_index = static_cast<int>(number);
      if (score >= selection.threshold(class_index))
        found.push_back({corner_box(values), score, class_index, row});
    }
  }
};

}  // namespace

std::unique_ptr<const Decoder> make_decoded(const DecoderSetup& setup) {
  return std::make_unique<DecodedRows>(setup);
}

}  // namespace spotter::pipeline
