"""Times `spotter eval` on a COCO set and on ten copies of it.

Beside it stand the floor, which is the model alone at `spotter bench`'s rate, and the time that pycocotools
takes only to score the same detections.
"""

import argparse
import contextlib
import io
import json
import subprocess
import tempfile
import time
from pathlib import Path

from coco_oracle import pycocotools_stats
from programs import SPOTTER, spotter_json


def repeated(labels: Path, images: Path, times: int, folder: Path) -> Path:
    coco = json.loads(labels.read_text())
    originals = coco["images"], coco["annotations"]
    coco["images"], coco["annotations"] = [], []
    folder.mkdir()
    for copy in range(times):
        (folder / str(copy)).symlink_to(images.resolve())
        for image in originals[0]:
            coco["images"].append(
                {**image, "id": image["id"] * times + copy, "file_name": f"{copy}/{image['file_name']}"}
            )
        for label in originals[1]:
            coco["annotations"].append(
                {**label, "id": len(coco["annotations"]) + 1, "image_id": label["image_id"] * times + copy}
            )
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder / "labels.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", type=Path)
    parser.add_argument("labels", type=Path, help="COCO JSON")
    parser.add_argument("images", type=Path)
    options = parser.parse_args()

    fps = spotter_json("bench", options.card)["fps"]
    print("| Images | eval, s | Peak MB | Model alone, s | pycocotools alone, s |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        found = Path(folder) / "found.jsonl"
        for times in (1, 10):
            labels = repeated(options.labels, options.images, times, Path(folder) / str(times))
            command = ["/usr/bin/time", "-f", "%e %M", SPOTTER, "eval", options.card, labels]
            seconds, kib = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[
                -2:
            ]
            frames = spotter_json("eval", options.card, labels, "--predictions", found)["frames"]
            start = time.monotonic()
            with contextlib.redirect_stdout(io.StringIO()):
                pycocotools_stats(labels, found.read_text().splitlines())
            scoring = time.monotonic() - start
            print(f"| {frames} | {seconds} | {int(kib) / 1000:.0f} | {frames / fps:.2f} | {scoring:.2f} |")


if __name__ == "__main__":
    main()
