#include "pipeline/decode/decoder.h"

namespace spotter::pipeline {

using MakeDecoder = std::unique_ptr<const Decoder>(const DecoderSetup&);
MakeDecoder make_logits, make_probabilities, make_yolox, make_yolov8, make_yolov5, make_yolov4, make_nanodet,
    make_ssd, make_yunet, make_decoded, make_none;

std::span<const DecoderKind> decoder_kinds() {
  static const std::vector<DecoderKind> kinds = {
      {"logits", make_logits, {}},
      {"probabilities", make_probabilities, {}},
      {"yolox", make_yolox, {"nms_iou", "nms_across_classes", "strides"}},
      {"yolov8", make_yolov8, {"nms_iou", "nms_across_classes", "normalized"}},
      {"yolov5", make_yolov5, {"nms_iou", "nms_across_classes", "normalized", "anchors"}},
      {"yolov4", make_yolov4, {"nms_iou", "nms_across_classes", "anchors", "scale_x_y", "new_coords"}},
      {"nanodet", make_nanodet, {"nms_iou", "nms_across_classes", "strides"}},
      {"ssd", make_ssd, {"nms_iou", "nms_across_classes", "strides", "min_sizes", "priors", "variances"}},
      {"yunet", make_yunet, {"nms_iou", "strides"}},
      {"decoded", make_decoded, {"nms_iou", "nms_across_classes", "normalized"}},
      {"none", make_none, {}},
  };
  return kinds;
}

}  // namespace spotter::pipeline
