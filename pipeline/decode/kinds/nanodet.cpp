#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// The mean of the distribution over 0, 1, 2, ... whose logits these are.
float expected_bin(std::span<const float> logits) {
  const float largest = logits[index_of_largest(logits)];
  float total = 0;
  float weighted = 0;
  for (size_t bin = 0; bin < logits.size(); ++bin) {
    const float weight = std::exp(logits[bin] - largest);
    total += weight;
    weighted += weight * bin;
  }
  return weighted / total;
}

// Class scores for each cell, and the distances from its point to the box's four sides as distributions.
// NanoDet has two outputs for each stride; NanoDet-Plus joins them all in one.
class Nanodet final : public Detector {
 public:
  explicit Nanodet(const DecoderSetup& setup) : Detector(setup) {
    const int classes = setup.outputs.size() == 1 ? lay_out_joined(setup) : lay_out_separate(setup);
    if (classes < 1 || distance_values_ < 4 || distance_values_ % 4 != 0) refuse_outputs(setup, kNeeded);
    classes_ = class_names(setup, classes);
  }

 private:
  static constexpr std::string_view kNeeded =
      "[1, cells, classes] and [1, cells, 4 x bins] for each stride, or one output of [1, cells, classes + "
      "32]";

  // Rows of `width` values, from the `start`th value of an output.
  struct Rows {
    size_t output = 0;
    size_t start = 0;
    size_t width = 0;
  };
  struct Head {
    Grid grid;
    float point_offset = 0;  // from the cell's corner
    Rows scores;
    Rows distances;
  };

  int lay_out_joined(const DecoderSetup& setup) {
    const Matrix matrix = sole_matrix(setup, kNeeded);
    const size_t width = matrix.columns;
    const int classes = matrix.columns - distance_values_;
    size_t start = 0;
    for (const Grid& grid : stacked_grids(setup, matrix.rows)) {
      heads_.push_back({grid, 0, {0, start, width}, {0, start + classes, width}});
      start += grid.cells() * width;
    }
    return classes;
  }

  int lay_out_separate(const DecoderSetup& setup) {
    for (const auto& [grid, outputs] : levels_of(setup, 2, kNeeded)) {
      const auto rows = [&](size_t output) {
        return Rows{output, 0, static_cast<size_t>(setup.outputs[output].shape.back())};
      };
      Head head{grid, (grid.stride - 1) / 2.0f, rows(outputs[0]), rows(outputs[1])};
      if (head.scores.width != setup.labels.size() && head.distances.width == setup.labels.size()) {
        std::swap(head.scores, head.distances);
      }
      heads_.push_back(head);
      if (head.scores.width != heads_[0].scores.width || head.distances.width != heads_[0].distances.width) {
        refuse_outputs(setup, kNeeded);
      }
    }
    distance_values_ = heads_[0].distances.width;
    return heads_[0].scores.width;
  }

  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    for (int level = 0; level < heads_.size(); ++level) {
      const Head& head = heads_[level];
      const auto scores = outputs[head.scores.output].as<float>().subspan(
          head.scores.start, head.grid.cells() * head.scores.width);
      const auto distances = outputs[head.distances.output].as<float>().subspan(head.distances.start);
      for_each_passing_row(
          scores, head.scores.width, 0, classes_.size(), selection, [&](int cell, int best, float score) {
            found.push_back(
                {box(head, distances.subspan(cell * head.distances.width), cell), score, best, cell, level});
          });
    }
  }

  Box box(const Head& head, std::span<const float> logits, int cell) const {
    const int bins = distance_values_ / 4;
    const auto side = [&](int index) {
      return expected_bin(logits.subspan(index * bins, bins)) * head.grid.stride;
    };
    const Point corner = head.grid.corner(cell);
    const float left = side(0);
    const float top = side(1);
    return {corner.x + head.point_offset - left, corner.y + head.point_offset - top, left + side(2),
            top + side(3)};
  }

  int distance_values_ = 32;
  std::vector<Head> heads_;
};

}  // namespace

std::unique_ptr<const Decoder> make_nanodet(const DecoderSetup& setup) {
  return std::make_unique<Nanodet>(setup);
}

}  // namespace spotter::pipeline
