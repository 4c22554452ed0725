#include "pipeline/decode/kinds/yolov4.h"

#include <algorithm>

#include "common/error.h"
#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// One output of a Darknet model. Each anchor has, in each cell: x, y, width, height, objectness, classes.
struct DarknetHead {
  Anchors anchors;
  int columns = 0;
  int rows = 0;
  int values = 0;  // for one anchor in one cell
  size_t anchor_step = 0;
  size_t cell_step = 0;
  size_t value_step = 0;
  Point stride;
  float scale_x_y = 1;
  bool squashed = false;  // the model has applied the sigmoid, as Darknet's own new_coords models do

  float activate(float value) const { return squashed ? value : sigmoid(value); }
};

// Empty if the output has none of the three layouts that exports use.
std::optional<DarknetHead> lay_out_head(const engine::Shape& shape, const Anchors& anchors, size_t labels,
                                        float aspect) {
  const auto count = static_cast<std::int64_t>(anchors.size());
  const auto head = [&](int rows, int columns, int values, size_t anchor, size_t cell, size_t value) {
    return values > 5 ? std::optional(DarknetHead{anchors, columns, rows, values, anchor, cell, value})
                      : std::nullopt;
  };
  if (shape.size() == 5 && shape[0] == 1 && shape[1] == count) {
    return head(shape[2], shape[3], shape[4], shape[2] * shape[3] * shape[4], shape[4], 1);
  }
  if (shape.size() != 4 || shape[0] != 1) return std::nullopt;
  // The grid has the input's proportions, which tells channels last from channels first.
  const auto distortion = [&](double rows, double columns) {
    return std::abs(std::log(columns / rows / aspect));
  };
  const auto labelled = static_cast<std::int64_t>(count * (5 + labels));
  const bool channels_last =
      shape[1] != labelled &&
      (shape[3] == labelled || distortion(shape[1], shape[2]) < distortion(shape[2], shape[3]));
  const std::int64_t channels = shape[channels_last ? 3 : 1];
  if (channels % count != 0) return std::nullopt;
  const std::int64_t values = channels / count;
  if (channels_last) return head(shape[1], shape[2], values, values, channels, 1);
  return head(shape[2], shape[3], values, values * shape[2] * shape[3], 1, shape[2] * shape[3]);
}

class Yolov4 final : public Detector {
 public:
  explicit Yolov4(const DecoderSetup& setup) : Detector(setup), new_coords_(setup.spec.new_coords) {
    const DecoderSpec& spec = setup.spec;
    const size_t count = setup.outputs.size();
    if (spec.anchors.size() != count) {
      fail(
          "output.anchors has {} lists, but the model has {} outputs; give the [width, height] of each "
          "anchor, "
          "in one list for each output",
          spec.anchors.size(), count);
    }
    if (spec.scale_x_y.size() > 1 && spec.scale_x_y.size() != count) {
      fail("output.scale_x_y has {} values; give one, or one for each of the {} outputs",
           spec.scale_x_y.size(), count);
    }
    const float aspect = static_cast<float>(setup.width) / setup.height;
    for (size_t i = 0; i < count; ++i) {
      auto head = lay_out_head(setup.outputs[i].shape, spec.anchors[i], setup.labels.size(), aspect);
      if (!head || (i > 0 && head->values != heads_[0].values)) {
        refuse_outputs(setup, "outputs of [1, anchors x (5 + classes), rows, columns]");
      }
      head->stride = {static_cast<float>(setup.width) / head->columns,
                      static_cast<float>(setup.height) / head->rows};
      if (!spec.scale_x_y.empty()) head->scale_x_y = spec.scale_x_y[i % spec.scale_x_y.size()];
      head->squashed = new_coords_ && setup.is_squashed(i);
      heads_.push_back(std::move(*head));
    }
    classes_ = class_names(setup, heads_[0].values - 5);
  }

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    for (int level = 0; level < heads_.size(); ++level) {
      const DarknetHead& head = heads_[level];
      const float floor = head.squashed ? selection.lowest() : logit_floor(selection.lowest());
      const int cells = head.rows * head.columns;
      for (int anchor = 0; anchor < head.anchors.size(); ++anchor) {
        const float* first = outputs[level].as<float>().data() + anchor * head.anchor_step;
        const float* objectness = first + 4 * head.value_step;
        for (int cell = 0; cell < cells; ++cell) {
          if (head.cell_step == 1) cell = find_at_least({objectness, objectness + cells}, cell, floor);
          if (cell == cells || objectness[cell * head.cell_step] < floor) continue;
          const float* values = first + cell * head.cell_step;
          const int best = index_of_largest(values + 5 * head.value_step, head.values - 5, head.value_step);
          const float score = head.activate(values[4 * head.value_step]) *
                              head.activate(values[(5 + best) * head.value_step]);
          if (score >= selection.threshold(best)) {
            found.push_back({box(head, values, anchor, cell), score, best, anchor * cells + cell, level});
          }
        }
      }
    }
  }

  Box box(const DarknetHead& head, const float* values, int anchor, int cell) const {
    const auto offset = [&](int axis) {
      return (head.activate(values[axis * head.value_step]) - 0.5f) * head.scale_x_y + 0.5f;
    };
    const auto size = [&](int axis) {
      const float value = values[(2 + axis) * head.value_step];
      return head.anchors[anchor][axis] *
             (new_coords_ ? std::pow(2 * head.activate(value), 2.0f) : std::exp(value));
    };
    const int row = cell / head.columns;
    return centred_box((cell % head.columns + offset(0)) * head.stride.x, (row + offset(1)) * head.stride.y,
                       size(0), size(1));
  }

  bool new_coords_;
  std::vector<DarknetHead> heads_;
};

}  // namespace

std::unique_ptr<const Decoder> make_yolov4(const DecoderSetup& setup) {
  return std::make_unique<Yolov4>(setup);
}

}  // namespace spotter::pipeline
