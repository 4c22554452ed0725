#include "pipeline/decode/detector.h"
#include "pipeline/decode/kinds/yolov4.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// A row for each box: centre, size, objectness and class scores.
class Yolov5 final : public Detector {
 public:
  explicit Yolov5(const DecoderSetup& setup) : Detector(setup) {
    constexpr std::string_view kNeeded =
        "one output of [1, boxes, 5 + classes], or raw heads with output.anchors";
    const Matrix matrix = sole_matrix(setup, kNeeded);
    if (matrix.columns < 6) refuse_outputs(setup, kNeeded);
    classes_ = class_names(setup, matrix.columns - 5);
  }

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const override {
    for_each_passing_object(
        outputs[0].as<float>(), classes_.size(), selection, [&](int row, auto box, int best, float score) {
          found.push_back({centred_box(box[0], box[1], box[2], box[3]), score, best, row});
        });
  }
};

}  // namespace

std::unique_ptr<const Decoder> make_yolov5(const DecoderSetup& setup) {
  if (setup.spec.anchors.empty()) return std::make_unique<Yolov5>(setup);
  // Raw YOLOv5 heads are Darknet's with these settings.
  DecoderSetup darknet = setup;
  darknet.spec.new_coords = true;
  darknet.spec.scale_x_y = {2};
  darknet.spec.normalized = false;
  return make_yolov4(darknet);
}

}  // namespace spotter::pipeline
