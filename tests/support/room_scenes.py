"""Events that are hard for reuse, staged in the room of people.mp4. Each scene is an iterable of pictures."""

import cv2
import numpy as np

SIZE = (512, 288)


def read_pictures(video, count):
    capture = cv2.VideoCapture(str(video))
    return [cv2.resize(capture.read()[1], SIZE, interpolation=cv2.INTER_AREA) for _ in range(count)]


def write_clip(path, pictures, fps=10):
    """Each frame is coded alone, so a picture decodes to the same pixels in any clip."""
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), fps, SIZE)
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path


class Room:
    def __init__(self, data):
        pictures = read_pictures(data / "video/people.mp4", 301)
        # A stream earns its dead band on a woman at the table. She leaves, and the room is empty.
        self.visit = pictures[80:215]
        self.empty = pictures[214]
        self._idle = pictures[208:215]
        around = np.s_[:260, 240:364]
        self._man = pictures[300][around]
        differs = cv2.absdiff(self._man, self.empty[around]).max(axis=2) > 45
        self._outline = cv2.morphologyEx(np.float32(differs), cv2.MORPH_CLOSE, np.ones((9, 9)))

    def with_man(self, x, height=200, opacity=1.0):
        """The empty room with a man whose left edge is at `x`, which may be a fraction or lie outside."""
        scale = height / self._man.shape[0]
        man, outline = (
            cv2.warpAffine(
                cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
                np.float32([[1, 0, x], [0, 1, 240 - height]]),
                SIZE,
            )
            for part in (self._man, self._outline)
        )
        return cv2.blendLinear(man, self.empty, opacity * outline, 1 - opacity * outline)

    def quiet(self, frames):
        return (self._idle[i % len(self._idle)] for i in range(frames))

    def small_object(self):
        return [self.with_man(2 * i - 20, height=48) for i in range(60)]

    def slow_walker(self):
        return [self.with_man(0.4 * i - 80) for i in range(160)]

    def slow_fade(self):
        """Less than two levels a frame, which is below every dead band."""
        return [self.with_man(100, opacity=i / 160) for i in range(160)]

    def light_switched_on(self):
        scene = [self.with_man(60 + i) for i in range(150)]
        return [*dimmed(scene[:40], 0.06), *scene[40:]]

    def pan(self, frames, speed):
        """The camera swings to and fro by `speed` pixels a frame."""
        wide = cv2.resize(self.with_man(180), (SIZE[0] + 120, SIZE[1]))
        for i in range(frames):
            yield cv2.warpAffine(wide, np.float32([[1, 0, -abs(i * speed % 240 - 120)], [0, 1, 0]]), SIZE)


def dimmed(pictures, gain):
    return [cv2.convertScaleAbs(picture, alpha=gain) for picture in pictures]


def at_night(pictures, noise):
    random = np.random.default_rng(1)
    return [
        cv2.add(picture, noise * random.standard_normal(picture.shape, np.float32), dtype=cv2.CV_8U)
        for picture in dimmed(pictures, 0.3)
    ]
