#include "pipeline/decode/shapes.h"
#include "pipeline/decode/table_detector.h"

namespace spotter::pipeline {
namespace {

// For each box its centre, size and class scores: as columns, or in some exports as rows.
class Yolov8 final : public TableDetector {
 public:
  explicit Yolov8(const DecoderSetup& setup) : TableDetector(setup) {
    constexpr std::string_view kNeeded = "one output of [1, 4 + classes, boxes]";
    const Matrix matrix = sole_matrix(setup, kNeeded);
    const int labelled = setup.labels.empty() ? 0 : 4 + setup.labels.size();
    const bool box_a_row =
        matrix.rows != labelled && (matrix.columns == labelled || matrix.columns < matrix.rows);
    const int values = box_a_row ? matrix.columns : matrix.rows;
    if (values < 5) refuse_outputs(setup, kNeeded);
    expect_classes(setup, box_a_row ? matrix.rows : matrix.columns, values, box_a_row);
  }
};

}  // namespace

std::unique_ptr<const Decoder> make_yolov8(const DecoderSetup& setup) {
  return std::make_unique<Yolov8>(setup);
}

}  // namespace spotter::pipeline
