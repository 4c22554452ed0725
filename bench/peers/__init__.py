"""Spotter beside OpenVINO and ONNX Runtime, on the same networks in the same run."""

import os

# Without these, the peers report their use to their makers.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")
