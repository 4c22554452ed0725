#include "pipeline/decode/kinds/yolox.h"

namespace spotter::pipeline {
namespace {

// A row for each cell of each stride: box, objectness and class scores.
class Yolox final : public Detector {
 public:
  explicit Yolox(const DecoderSetup& setup) : Detector(setup) {
    constexpr std::string_view kNeeded = "one output of [1, cells, 5 + classes]";
    const Matrix matrix = sole_matrix(setup, kNeeded);
    if (matrix.columns < 6) refuse_outputs(setup, kNeeded);
    grids_ = stacked_grids(setup, matrix.rows);
    classes_ = class_names(setup, matrix.columns - 5);
  }

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    auto rest = outputs[0].as<float>();
    for (int level = 0; level < grids_.size(); ++level) {
      const Grid& grid = grids_[level];
      const auto rows = rest.first(grid.cells() * (5 + classes_.size()));
      rest = rest.subspan(rows.size());
      for_each_passing_object(rows, classes_.size(), selection,
                              [&](int cell, auto values, int best, float score) {
                                found.push_back({yolox_box(values, grid, cell), score, best, cell, level});
                              });
    }
  }

  std::vector<Grid> grids_;
};

}  // namespace

std::unique_ptr<const Decoder> make_yolox(const DecoderSetup& setup) {
  return std::make_unique<Yolox>(setup);
}

}  // namespace spotter::pipeline
