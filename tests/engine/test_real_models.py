"""The models of the data folder, output by output."""

import cv2
import numpy as np
import pytest
from oracle import assert_as_onnx_runtime, assert_close, infer, reference, refusal


def picture(data, width, height, channels=3):
    image = cv2.imread(str(sorted((data / "sets/coco-val").rglob("*.jpg"))[3]))
    return np.ascontiguousarray(
        cv2.resize(image, (width, height)).transpose(2, 0, 1)[None, :channels], np.float32
    )


@pytest.mark.parametrize(
    ("file", "size", "scale"),
    [
        ("nanodet-m/nanodet_m_320.onnx", (320, 320), 1 / 255),
        ("ultraface/version-RFB-320.onnx", (320, 240), 1 / 255),
        ("yolo-fastest/yolo_fastest.onnx", (320, 320), 1 / 255),
        ("yolo-fastest/yolo_fastest_grey_pruned.onnx", (320, 320, 1), 1 / 255),
        ("yolov8n/yolov8n.onnx", (640, 640), 1 / 255),
        ("yolox-nano/yolox_nano.onnx", (416, 416), 1),
        ("yunet/yunet_n_dynamic.onnx", (320, 192), 1),
    ],
)
def test_float_model_matches_onnx_runtime(data, file, size, scale):
    assert_as_onnx_runtime(data / "models" / file, picture(data, *size) * scale)


def test_fp16_model_matches_onnx_runtime(data):
    model, x = data / "models/squeezenet/SqueezeNet_fp16.onnx", picture(data, 224, 224) - 117
    assert_close(infer(model, x), reference(model, x.astype(np.float16)))


def test_negative_variance_is_refused_by_name(data):
    assert "'l36.var'" in refusal(data / "models/yolo-fastest/negative-variance.json")


@pytest.mark.parametrize("seed", range(4))
def test_binary_model_matches_the_qonnx_executor(data, seed):
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.util.cleanup import cleanup_model

    file = data / "models/tfc-binary/TFC_1W1A.onnx"
    # A third of the pixels lie right on the first threshold.
    x = np.random.default_rng(seed).integers(0, 3, (1, 1, 28, 28)).astype(np.float32) / 2
    model = cleanup_model(ModelWrapper(str(file)))
    expected = execute_onnx(model, {model.graph.input[0].name: x}).values()
    assert_close(infer(file, x), expected, 1e-5)
