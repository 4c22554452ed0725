import os
from pathlib import Path

import pytest
from service import Service

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder of real models, video and labelled images."""
    if not os.environ.get("SPOTTER_DATA"):
        pytest.skip("SPOTTER_DATA is not set")
    return Path(os.environ["SPOTTER_DATA"]).resolve()


@pytest.fixture
def service(tmp_path):
    """A daemon that the test starts, and that must exit cleanly afterwards."""
    with Service(tmp_path / "service") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser

    with Browser() as running:
        yield running


@pytest.fixture
def browser(chromium):
    """Headless Chromium, on a blank page."""
    chromium.resize(1200, 900)
    yield chromium
    chromium.get("about:blank")
    chromium.complaints()
