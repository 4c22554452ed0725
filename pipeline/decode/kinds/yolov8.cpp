#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// For each box its centre, size and class scores: as columns, or in some exports as rows.
class Yolov8 final : public Detector {
 public:
  explicit Yolov8(const DecoderSetup& setup) : Detector(setup) {
    constexpr std::string_view kNeeded = "one output of [1, 4 + classes, boxes]";
    const Matrix matrix = sole_matrix(setup, kNeeded);
    const int labelled = setup.labels.empty() ? 0 : 4 + setup.labels.size();
    box_a_row_ = matrix.rows != labelled && (matrix.columns == labelled || matrix.columns < matrix.rows);
    const int values = box_a_row_ ? matrix.columns : matrix.rows;
    if (values < 5) refuse_outputs(setup, kNeeded);
    classes_ = class_names(setup, values - 4);
  }

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    const auto table = outputs[0].as<float>();
    const size_t classes = classes_.size();
    const size_t boxes = table.size() / (4 + classes);
    if (box_a_row_) {
      for_each_passing_row(table, 4 + classes, 4, classes, selection, [&](int row, int best, float score) {
        const float* box = &table[row * (4 + classes)];
        found.push_back({centred_box(box[0], box[1], box[2], box[3]), score, best, row});
      });
      return;
    }
    thread_local std::vector<float> best_scores;
    best_scores.resize(boxes);
    column_maxima(table.subspan(4 * boxes), best_scores);
    for (size_t i = 0; (i = find_at_least(best_scores, i, selection.lowest())) < boxes; ++i) {
      const float* column = &table[i];
      const int best = index_of_largest(column + 4 * boxes, classes, boxes);
      if (best_scores[i] < selection.threshold(best)) continue;
      const Box box = centred_box(column[0], column[boxes], column[2 * boxes], column[3 * boxes]);
      found.push_back({box, best_scores[i], best, static_cast<int>(i)});
    }
  }

  bool box_a_row_ = false;
};

}  // namespace

std::unique_ptr<const Decoder> make_yolov8(const DecoderSetup& setup) {
  return std::make_unique<Yolov8>(setup);
}

}  // namespace spotter::pipeline
