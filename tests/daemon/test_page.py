"""The live page, in headless Chromium."""

import functools
import http.client
import http.server
import json
import re
import threading

import cv2
import numpy as np
import pytest
from service import free_port, wait_until
from toy_scenes import card_with
from toys import colour_card, colour_clip

MARKUP = '<img src=x onerror="document.title=1">'
ARIA = "e.getAttribute('aria-label')"
FROM_THE_PAGE = {"X-Spotter-Page": "1"}

# Reports one box, in the middle of the 64x48 frame.
BOX_SCRIPT = """
def process(frame):
    return [{"label": frame.labels[0].label, "class": 0, "confidence": 0.9, "box": [16, 12, 32, 24]}]
"""


@pytest.fixture
def stream(tmp_path):
    files = {"source": colour_clip(tmp_path, frames=1, fps=10), "model": colour_card(tmp_path)}
    return {"name": "gate", "loop": True, "realtime": True, **files}


def post(service, path, request, headers=FROM_THE_PAGE):
    connection = http.client.HTTPConnection(service.keys["http"]["listen"], timeout=60)
    connection.request("POST", path, json.dumps(request), headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def pictures_encoded(service):
    return int(re.search(r"^spotter_page_pictures_total (\d+)", service.get("/metrics")[1], re.M)[1])


def colour_at(browser, x, y):
    """Of the large picture, at fractions of its size."""
    pixel = f"e.getContext('2d').getImageData(e.width * {x}, e.height * {y}, 1, 1).data"
    return browser.each("#picture", f"[...{pixel}].slice(0, 3)")[0]


def test_shows_each_stream_with_its_boxes_zones_and_figures(service, browser, stream, tmp_path):
    (tmp_path / "box.py").write_text(BOX_SCRIPT)
    zones = [{"name": "left", "points": [[0, 0.5], [0.2, 0.5], [0.2, 1], [0, 1]]}]
    broken = stream | {"name": "broken", "source": tmp_path / "absent.mp4"}
    streams = [stream | {"script": tmp_path / "box.py", "zones": zones}, stream | {"name": "côté nord"}]
    browser.get(service.start([*streams, broken], http=True).url)
    browser.wait_for("#picture", "gate: red", ARIA)
    browser.wait_for(".tile canvas", "côté nord: red", ARIA)
    assert colour_at(browser, 0.9, 0.9) == pytest.approx([255, 0, 0], abs=8)
    assert colour_at(browser, 0.25, 0.5)[1] > 150, "the box's left side"
    assert colour_at(browser, 0.1, 0.8) == pytest.approx([255, 32, 32], abs=8), "the zone's tint"
    browser.wait_for("#figures", "64×48")  # noqa: RUF001
    browser.press("#measure")
    browser.wait_for("#profile td", "Conv")
    assert browser.complaints() == []
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
    assert loaded and all(address.startswith(service.url) for address in loaded)

    browser.press(".tile:nth-child(2)")
    browser.wait_for("#picture", "côté nord: red", ARIA)
    browser.press(".tile:nth-child(3)")
    browser.wait_for("#reason", "absent.mp4")
    assert browser.each("#state") == ["failed"]

    service.stop()
    browser.wait_for("#trouble", "does not answer")
    service.start([stream], subscribe=False)
    browser.wait_for("#picture", "gate: red", ARIA)
    assert browser.each("#trouble", "e.hidden") == [True]


def test_shows_disagreements_with_names_as_text_at_any_width(service, browser, stream, tmp_path):
    served = colour_card(tmp_path, "served", gain=0.1)  # too unsure to report anything
    for card in (stream["model"], served):
        card_with(card, card, labels=[MARKUP, "green", "blue"], name=MARKUP + "w" * 80)
    card_with(served, served, reference=stream["model"].name)
    browser.get(service.start([stream | {"model": served}], http=True, audit={"budget": 1}).url)
    browser.wait_for("figcaption", f"FP32: {MARKUP} 1.00")
    browser.wait_for("#versions", MARKUP)
    browser.wait_for("#trend circle.published_agreement", "0.0%")
    assert browser.each("main img") == [] and browser.title == "Spotter"
    assert browser.complaints() == []
    for width in (340, 1400):
        browser.resize(width, 800)
        assert browser.each("html", "e.scrollWidth - e.clientWidth") == [0]
        left, right = browser.each(".pair:first-child canvas", "e.getBoundingClientRect().toJSON()")
        assert left["top"] == right["top"] and left["right"] < right["left"]


def test_no_picture_is_encoded_while_nobody_watches(service, stream):
    service.start([stream], http=True).subscriber.labels("gate", 3)
    assert pictures_encoded(service) == 0
    request = {"stream": "gate", "side": 32}
    assert post(service, "/page/frame", request) == (204, b""), "no frame was being kept"
    heading, _, jpeg = wait_until(lambda: post(service, "/page/frame", request)[1]).partition(b"\n")
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (24, 32, 3)
    shown = json.loads(heading)["message"]
    assert shown["labels"] == service.subscriber.labels("gate", shown["seq"] + 1)[shown["seq"]]["labels"]
    service.subscriber.more_labels("gate", 3)
    assert pictures_encoded(service) == 1


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


ASK_FOR_FRAMES = """
const [daemon, done] = arguments;
const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: daemon}));
const framed = new Promise((resolve) => frame.onload = resolve);
const ask = (mode) => fetch(daemon + "/page/frame", {
  method: "POST", mode, credentials: "include", body: '{"stream": "gate"}', headers: {"X-Spotter-Page": "1"},
}).then((response) => response.text(), () => "");
Promise.all([ask("cors"), ask("no-cors"), framed.then(() => "")]).then(done);
"""


def test_another_site_in_the_same_browser_gets_nowhere(service, browser, stream, other_site):
    token = "a-token-for-this-test"
    service.start([stream], http={"listen": f"127.0.0.1:{free_port()}", "token": token})
    assert service.get("/")[0] == post(service, "/page/frame", {"stream": "gate"})[0] == 401
    browser.get(service.url.replace("//", f"//spotter:{token}@"))
    browser.wait_for("#picture", "gate: red", ARIA)

    browser.get(other_site)
    assert browser.execute_async_script(ASK_FOR_FRAMES, service.url) == ["", "", ""]
    assert "frame-ancestors" in "".join(browser.complaints())

    # What such a site can make a browser send that knows the token.
    known = {"Authorization": f"Bearer {token}"}
    for path in ("/page/command", "/page/frame", "/page/profile"):
        request = {"command": "rollback", "stream": "gate"}
        assert post(service, path, request, known)[0] == 403
        assert post(service, path, request, known | FROM_THE_PAGE | {"Sec-Fetch-Site": "same-site"})[0] == 403
        assert service.get(path, **known)[0] == 405


def test_the_page_has_only_its_own_commands_and_can_be_turned_off(service, stream):
    service.start([stream], http=True)
    assert json.loads(post(service, "/page/command", {"command": "status"})[1])["ok"]
    for path, request in [("command", {"command": "reload"}), ("command", []), ("frame", {"stream": "x"})]:
        assert post(service, f"/page/{path}", request)[0] == 400
    service.stop()
    service.start([stream], http=service.keys["http"] | {"page": False})
    assert (service.get("/")[0], service.get("/health")[0]) == (404, 200)
