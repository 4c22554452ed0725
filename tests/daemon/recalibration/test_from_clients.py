"""Recalibration and rollback from the live page, and from Python."""

import pytest
from service import PATIENCE_S, wait_until
from spotter_client import Control, Daemon, Refused

# The bar may come and go between two looks.
WATCH_THE_BAR = """
const bar = document.getElementById("progress");
const look = () => bar.hidden || (bar.dataset.seen = "yes");
new MutationObserver(look).observe(bar, {attributeFilter: ["hidden"]});
"""


def running(service):
    return service.status("gate")["model"]["version"]


def test_the_pages_buttons_swap_the_model_and_put_it_back(captured, site, browser):
    browser.get(captured.start([site.stream()], http=True).url)
    old = running(captured)
    browser.wait_for("#versions tr:has(.badge)", old)
    assert browser.each("#rollback", "e.disabled") == [True]
    browser.execute_script(WATCH_THE_BAR)

    browser.press("#recalibrate")
    wait_until(lambda: captured.status("gate")["recalibration"]["state"] == "swapped")
    assert running(captured) != old
    browser.wait_for("#versions tr:has(.badge)", running(captured))
    browser.wait_for("#outcome", captured.status("gate")["recalibration"]["text"])
    assert browser.each("#progress", "[e.dataset.seen, e.hidden]") == [["yes", True]]

    browser.press("#rollback")
    browser.switch_to.alert.accept()
    browser.wait_for("#outcome", "rolled back")
    browser.wait_for("#versions tr:has(.badge)", old)
    assert running(captured) == old and browser.complaints() == []


def test_the_python_client_drives_the_loop(captured, site):
    captured.start([site.stream()], subscribe=False, audit={"capture_budget": 1})
    control, old, progress = Control(Daemon.from_config(captured.config), PATIENCE_S), running(captured), []
    assert control.audit("gate", hours=1)["model"]["version"] == old
    new = control.recalibrate("gate")["version"]
    assert control.versions("gate")["running"]["version"] == new != old
    assert control.rollback("gate")["version"] == old
    with pytest.raises(Refused, match="nothing to roll back"):
        control.rollback("gate")
    control.capture("gate", frames=3, interval_s=0.5, on_progress=progress.append)
    assert any("of 3" in line for line in progress)
