import pytest
from toys import colour_card, colour_clip


@pytest.fixture
def toy(tmp_path):
    """Makes a stream's configuration: five frames of colours, unless keys say otherwise."""
    defaults = {"source": colour_clip(tmp_path), "model": colour_card(tmp_path)}
    return lambda name, **keys: {"name": name, **defaults, **keys}


@pytest.fixture
def endless(toy):
    """The same, played like a camera."""
    return lambda name, **keys: toy(name, loop=True, realtime=True, **keys)
