#include "pipeline/decode/kinds/yolox.h"

#include "pipeline/decode/table_detector.h"

namespace spotter::pipeline {
namespace {

// A row for each cell of each stride: box, objectness and class scores.
class Yolox final : public TableDetector {
 public:
  explicit Yolox(const DecoderSetup& setup) : TableDetector(setup) {
    expect_objects(setup, "one output of [1, cells, 5 + classes]");
    grids_ = stacked_grids(setup, table().entries);
  }

 private:
  Box box_of(int entry, std::span<const float> values) const override {
    const Grid* grid = grids_.data();
    for (; entry >= grid->cells(); ++grid) entry -= grid->cells();
    return yolox_box(values, *grid, entry);
  }

  std::vector<Grid> grids_;
};

}  // namespace

std::unique_ptr<const Decoder> make_yolox(const DecoderSetup& setup) {
  return std::make_unique<Yolox>(setup);
}

}  // namespace spotter::pipeline
