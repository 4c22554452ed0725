import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder of real models, video and labelled images."""
    if not os.environ.get("SPOTTER_DATA"):
        pytest.skip("SPOTTER_DATA is not set")
    return Path(os.environ["SPOTTER_DATA"]).resolve()
