"""The reference implementation of COCO's scores."""

import json

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools_stats(annotations, prediction_lines):
    """mAP, mAP50 and mAP75 of what `spotter eval --predictions` wrote."""
    truth = COCO(annotations)
    images = {image["file_name"]: image["id"] for image in truth.dataset["images"]}
    categories = {category["name"]: category["id"] for category in truth.dataset["categories"]}
    detections = [
        {
            "image_id": images[line["image"]],
            "category_id": categories[label["label"]],
            "bbox": label["box"],
            "score": label["confidence"],
        }
        for line in map(json.loads, prediction_lines)
        for label in line["labels"]
    ]
    evaluation = COCOeval(truth, truth.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return list(evaluation.stats[:3])
