"""Models, sets and video of any size."""

import json
from pathlib import Path

import numpy as np
from small_networks import Net
from squares import record
from toy_scenes import boxes_card, toy_card


def deep_card(folder: Path, blocks: int, width: int) -> Path:
    """A classifier of residual blocks, each with two 3x3 layers."""
    net = Net()
    x = net.op("Relu", net.conv("x", 3, width, 3, 4))
    for _ in range(blocks):
        inner = net.conv(net.op("Relu", net.conv(x, width, width, 3)), width, width, 3)
        x = net.op("Relu", net.op("Add", x, net.op("Mul", inner, 1 / blocks)))
    return Path(net.save(folder, net.pooled(net.conv(x, width, 10))))


def many_classes_card(folder: Path, classes: int) -> Path:
    graph = f"""g (float[1,3,16,16] x) => (float[1,{classes}] y) {{
        mean = ReduceMean<axes=[2,3], keepdims=0>(x)
        y = MatMul(mean, w)
    }}"""
    weights = np.random.default_rng(0).normal(0, 20, (3, classes)).astype(np.float32)
    return Path(
        toy_card(folder, "classes", graph, [f"kind {i}" for i in range(classes)], "logits", w=weights)
    )


def crowd_card(folder: Path, boxes: int) -> Path:
    """A detector that finds that many people side by side in every frame."""
    side = int(np.ceil(np.sqrt(boxes)))
    rows = np.full((1, 5, boxes), 0.9, np.float32)
    rows[0, :2] = (np.array(np.divmod(np.arange(boxes), side)) + 0.5) * 32 / side
    rows[0, 2:4] = 30 / side
    return Path(boxes_card(folder, "crowd", ["person"], rows[0]))


def coco_set(source: Path, folder: Path, count: int) -> Path:
    """`count` images of a COCO set, repeated if need be."""
    original = json.loads(next(source.rglob("*.json")).read_text())
    images, annotations = [], []
    (folder / "images").mkdir(parents=True)
    for index in range(count):
        image = original["images"][index % len(original["images"])]
        (folder / f"images/{index}.jpg").write_bytes((source / "images" / image["file_name"]).read_bytes())
        images.append(image | {"id": index, "file_name": f"{index}.jpg"})
        annotations += [
            a | {"image_id": index} for a in original["annotations"] if a["image_id"] == image["id"]
        ]
    (folder / "labels.json").write_text(json.dumps(original | {"images": images, "annotations": annotations}))
    return folder


def h264_clip(folder: Path, width: int, height: int, frames: int) -> Path:
    source = (
        f"videotestsrc num-buffers={frames} horizontal-speed=4 ! video/x-raw,format=I420,{width=},{height=}"
    )
    return Path(record(f"{source} ! x264enc speed-preset=ultrafast ! mp4mux", folder / "clip.mp4"))
