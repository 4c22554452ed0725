#include "pipeline/decode/kinds/yolov4.h"
#include "pipeline/decode/table_detector.h"

namespace spotter::pipeline {
namespace {

// A row for each box: centre, size, objectness and class scores.
class Yolov5 final : public TableDetector {
 public:
  explicit Yolov5(const DecoderSetup& setup) : TableDetector(setup) {
    expect_objects(setup, "one output of [1, boxes, 5 + classes], or raw heads with output.anchors");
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
