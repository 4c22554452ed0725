"""Images as a card's model wants them, for the peers."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Spec = dict[str, Any]  # a card's "input"
Array = NDArray[Any]


def fit(image: Array, spec: Spec, width: int, height: int) -> Array:
    mode = spec.get("resize", "stretch")
    rows, columns = image.shape[:2]
    if mode == "stretch":
        return cv2.resize(image, (width, height))
    if mode == "crop":
        scale = min(columns / width, rows / height) * spec["crop"]
        left, top = round((columns - width * scale) / 2), round((rows - height * scale) / 2)
        middle = image[top : rows - top, left : columns - left]
        return cv2.resize(middle, (width, height), interpolation=cv2.INTER_AREA)
    scale = min(width / columns, height / rows)
    columns, rows = round(columns * scale), round(rows * scale)
    left, top = ((width - columns) // 2, (height - rows) // 2) if mode == "letterbox" else (0, 0)
    canvas = np.full((height, width, 3), spec["pad"], np.uint8)
    canvas[top : top + rows, left : left + columns] = cv2.resize(image, (columns, rows))
    return canvas


def read_pixels(folder: Path, count: int, spec: Spec, size: tuple[int, int]) -> list[Array]:
    """Up to `count` images from all over the folder, each as 8-bit [1, H, W, 3]."""
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in {".jpg", ".jpeg", ".png"})
    order = cv2.IMREAD_COLOR_RGB if spec["channels"] == "RGB" else cv2.IMREAD_COLOR_BGR
    images = (cv2.imread(str(file), order) for file in files[:: max(len(files) // count, 1)][:count])
    pixels = [fit(image, spec, *size)[np.newaxis] for image in images if image is not None]
    if not pixels:
        raise SystemExit(f"{folder} holds no JPEG or PNG images")
    return pixels


def mean_and_std(spec: Spec) -> tuple[Array, Array]:
    """In 8-bit levels."""
    level = spec["range"] / 255
    return np.array(spec.get("mean", [0] * 3)) / level, np.array(spec.get("std", [1] * 3)) / level


def to_tensor(pixels: Array, spec: Spec) -> Array:
    mean, std = mean_and_std(spec)
    return np.ascontiguousarray(((pixels - mean) / std).transpose(0, 3, 1, 2), np.float32)
