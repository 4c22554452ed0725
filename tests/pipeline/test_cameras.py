"""`spotter run` against real RTSP and HTTP servers on loopback."""

import http.server
import json
import subprocess
import threading
import time

import cv2
import pytest
from programs import SPOTTER, spotter, spotter_run
from rtsp import Camera
from squares import record, square_picture
from toys import colour_card

PASSWORD = "p@ss/wörd #1"


def with_options(folder, **keys):
    (folder / "options.json").write_text(json.dumps(keys))
    return "--options", folder / "options.json"


def assert_blue(card, source, *arguments):
    messages, _ = spotter_run(card, source, "--frames", 3, *arguments)
    assert [(m["width"], m["labels"][0]["label"]) for m in messages] == [(320, "blue")] * 3


@pytest.mark.parametrize(
    ("codec", "transport"), [("h264", "tcp"), ("h264", "udp"), ("h265", "tcp"), ("mjpeg", "udp")]
)
def test_each_codec_and_transport_with_sound(tmp_path, codec, transport):
    with Camera(codec, pattern="blue", fps=30, audio=True) as camera:
        assert_blue(
            colour_card(tmp_path),
            camera.url,
            *with_options(tmp_path, transport=transport, connect_timeout_s=30),
        )


def test_a_password_works_from_the_uri_or_a_file_and_is_never_shown(tmp_path):
    card = colour_card(tmp_path)
    (tmp_path / "secret").write_text(PASSWORD + "\r\n")
    with Camera(pattern="blue", fps=30, password=PASSWORD) as camera:
        assert_blue(card, camera.url_with_password)
        assert_blue(card, camera.url, *with_options(tmp_path, user=camera.user, password_file="secret"))
        refusal = spotter("run", card, camera.url.replace("//", "//viewer:planted@"), status=1).stderr
    assert "Check the user name and the password" in refusal
    absent = spotter(
        "run", card, camera.url.replace("//", "//viewer:planted@") + "?token=planted", status=1
    ).stderr
    assert "cannot connect" in absent
    assert "planted" not in refusal + absent


def test_a_camera_that_returns_is_picked_up_again(tmp_path):
    with Camera(fps=30) as camera:
        command = [SPOTTER, "run", colour_card(tmp_path), camera.url, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                process.stdout.readline()
                camera.stop()
                assert "reconnecting" in process.stderr.readline()
                camera.start()
                assert "the source is back" in process.stderr.readline()
            finally:
                process.terminate()
            assert process.wait(60) == 0


class WebCamera(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/live":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", square_picture({"blue": (160, 160)}, (320, 320), 320))[1].tobytes()
        try:
            while True:
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                    % (len(jpeg), jpeg)
                )
                time.sleep(0.03)
        except ConnectionError:
            return None


def test_http_serves_a_camera_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    card = colour_card(tmp_path)
    # Its index is at its end, and this server takes no range requests.
    clip = record("videotestsrc pattern=snow num-buffers=30 ! jpegenc ! qtmux", tmp_path / "snow.mov")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), WebCamera) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            site = f"http://127.0.0.1:{server.server_port}"
            assert_blue(card, f"{site}/live")
            assert [m["frame"] for m in spotter_run(card, f"{site}/{clip.name}")[0]] == list(range(30))
            assert "Check the address" in spotter("run", card, f"{site}/gone.avi", status=1).stderr
        finally:
            server.shutdown()
