import re
import subprocess

import pytest
from programs import ROOT


@pytest.mark.slow
def test_the_demo_shows_an_int8_models_labels_at_a_subscriber():
    output = subprocess.run([ROOT / "scripts" / "demo"], stdout=subprocess.PIPE, text=True, check=True).stdout
    assert len(re.findall(r"street  frame \d+: .*person", output)) == 40
    assert re.search(r"street .*running .*int8", output)
