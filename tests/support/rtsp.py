"""A real RTSP camera on loopback, with the ways in which cameras fail."""

import signal
import subprocess
from urllib.parse import quote

from programs import BUILD

ENCODERS = {
    "h264": "x264enc speed-preset=ultrafast tune=zerolatency threads=1 key-int-max=5"
    " ! rtph264pay config-interval=-1",
    "h265": "x265enc speed-preset=ultrafast tune=zerolatency key-int-max=5 log-level=none"
    " option-string=pools=none ! rtph265pay config-interval=-1",
    "mjpeg": "jpegenc ! rtpjpegpay",
}


class Camera:
    """Serves a GStreamer test pattern, or an H.264 MP4 file from its start to each client.

    with Camera(codec="h265", password="secret") as camera:
        ... camera.url ...
    """

    user = "viewer"

    def __init__(
        self, codec="h264", *, file=None, pattern="ball", size=(320, 240), fps=10, audio=False, password=None
    ):
        if file:
            video = f'filesrc location="{file}" ! qtdemux ! h264parse ! rtph264pay config-interval=-1'
        else:
            caps = f"video/x-raw,format=I420,width={size[0]},height={size[1]},framerate={fps}/1"
            video = f"videotestsrc is-live=true pattern={pattern} ! {caps} ! {ENCODERS[codec]}"
        # Sound comes first, so that a client cannot get by with taking the first stream.
        streams = ["audiotestsrc is-live=true ! alawenc ! rtppcmapay"] * audio + [video]
        self.pipeline = "( " + " ".join(f"{s} name=pay{i}" for i, s in enumerate(streams)) + " )"
        self.password = password
        self.port = 0
        self.process = None

    @property
    def url(self):
        return f"rtsp://127.0.0.1:{self.port}/camera"

    @property
    def url_with_password(self):
        return self.url.replace("//", f"//{self.user}:{quote(self.password, safe='')}@")

    def start(self):
        """After a stop, the camera comes back on the same port."""
        login = [self.user, self.password] if self.password else []
        command = [BUILD / "test-bin" / "rtsp_server", str(self.port), self.pipeline, *login]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.port = int(self.process.stdout.readline())

    def stop(self):
        """Connections are reset, and new ones refused."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def freeze(self):
        """Connections stay open, and nothing is sent or answered."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def end_sessions(self):
        """The camera hangs up, and takes new calls."""
        self.process.send_signal(signal.SIGUSR1)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
