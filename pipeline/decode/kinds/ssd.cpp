#include "common/error.h"
#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// Centre and size, as fractions of the input.
using Prior = std::array<float, 4>;

// Squares of each size in the middle of each cell. They are counted first, since a card can ask for any
// number.
std::vector<Prior> square_priors(const DecoderSetup& setup, int boxes) {
  const DecoderSpec& spec = setup.spec;
  if (spec.strides.size() != spec.min_sizes.size())
    fail("output.min_sizes needs one list for each of output.strides");
  size_t count = 0;
  for (size_t i = 0; i < spec.strides.size(); ++i)
    count += Grid(setup, spec.strides[i]).cells() * spec.min_sizes[i].size();
  if (count != boxes) {
    fail("output.strides and output.min_sizes give {} prior boxes, but the model has {}", count, boxes);
  }
  std::vector<Prior> priors;
  for (size_t level = 0; level < spec.strides.size(); ++level) {
    const Grid grid(setup, spec.strides[level]);
    for (int cell = 0; cell < grid.cells(); ++cell) {
      const Point corner = grid.corner(cell);
      for (const float size : spec.min_sizes[level]) {
        priors.push_back({(corner.x + grid.stride / 2.0f) / setup.width,
                          (corner.y + grid.stride / 2.0f) / setup.height, size / setup.width,
                          size / setup.height});
      }
    }
  }
  return priors;
}

// Scores whose first column is the background, and boxes: corners as fractions of the input, or offsets
// from the card's prior boxes.
class Ssd final : public Detector {
 public:
  explicit Ssd(const DecoderSetup& setup) : Detector(setup), variances_(setup.spec.variances) {
    constexpr std::string_view kNeeded = "scores of [1, boxes, 1 + classes] and boxes of [1, boxes, 4]";
    if (setup.outputs.size() != 2) refuse_outputs(setup, kNeeded);
    // With three classes the shapes are alike, and the scores come first unless only the second is squashed.
    scores_ = matrix_of(setup, 1, kNeeded).columns != 4 || (setup.is_squashed(1) && !setup.is_squashed(0));
    const Matrix scores = matrix_of(setup, scores_, kNeeded);
    const Matrix boxes = matrix_of(setup, 1 - scores_, kNeeded);
    if (scores.rows != boxes.rows || scores.columns < 2 || boxes.columns != 4) refuse_outputs(setup, kNeeded);
    columns_ = scores.columns;
    first_class_ = setup.labels.size() == columns_;  // the labels may name the background too
    classes_ = class_names(setup, columns_ - 1 + first_class_);

    const bool has_squares = !setup.spec.min_sizes.empty() || !setup.spec.strides.empty();
    if (has_squares && !setup.spec.priors.empty()) fail("give output.priors or output.min_sizes, not both");
    priors_ = has_squares ? square_priors(setup, boxes.rows) : setup.spec.priors;
    if (!priors_.empty() && priors_.size() != boxes.rows) {
      fail("output.priors has {} boxes, but the model has {}", priors_.size(), boxes.rows);
    }
    logits_ = !priors_.empty() && !setup.is_squashed(scores_);
    expect_fractions(setup);
  }

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    const auto table = outputs[scores_].as<float>();
    const auto boxes = outputs[1 - scores_].as<float>();
    // A class's share of the softmax is at most what it would be against the background alone.
    const float floor = logits_ ? logit_floor(selection.lowest()) : selection.lowest();
    for (int row = 0, rows = table.size() / columns_; row < rows; ++row) {
      const auto scores = table.subspan(row * columns_, columns_);
      const int best = columns_ == 2 ? 0 : index_of_largest(scores.subspan(1));
      const float raw = scores[1 + best];
      if (raw - (logits_ ? scores[0] : 0) < floor) continue;
      const float shift = std::max(raw, scores[0]);
      const float score = logits_ ? std::exp(raw - shift) / sum_of_exponentials(scores, shift) : raw;
      if (score >= selection.threshold(first_class_ + best)) {
        found.push_back({box(boxes.subspan(row * 4, 4), row), score, first_class_ + best, row});
      }
    }
  }

  Box box(std::span<const float> values, int row) const {
    if (priors_.empty()) return corner_box(values);
    const auto [x, y, width, height] = priors_[row];
    return centred_box(x + values[0] * variances_[0] * width, y + values[1] * variances_[0] * height,
                       width * std::exp(values[2] * variances_[1]),
                       height * std::exp(values[3] * variances_[1]));
  }

  std::array<float, 2> variances_;
  std::vector<Prior> priors_;
  size_t scores_ = 0;  // which output
  size_t columns_ = 0;
  int first_class_ = 0;
  bool logits_ = false;
};

}  // namespace

std::unique_ptr<const Decoder> make_ssd(const DecoderSetup& setup) { return std::make_unique<Ssd>(setup); }

}  // namespace spotter::pipeline
