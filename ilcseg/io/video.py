"""Reads and writes video files, and reports the faults that OpenCV passes over in silence."""

import errno
import logging
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.containers import MP4_SUFFIXES, is_cut_short

VIDEO_SUFFIXES = MP4_SUFFIXES | {
    *(".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".flv")
}
#: A stated duration includes the sound, which may last a little longer than the pictures.
_SOUND_OVERHANG_SECONDS = 0.25
#: How many frames past one that fails are tried, to tell damage from the end.
_FRAMES_PAST_FAILURE = 100


def _silence_ffmpeg() -> None:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _address(path: Path) -> str:
    """Absolute, so that FFmpeg takes no part of it for a protocol."""
    address = str(path.absolute())
    try:
        address.encode()
    except UnicodeEncodeError:  # OpenCV would crash on it.
        raise InputError(f"{path}: a video's path must be UTF-8; rename it") from None
    return address


class VideoReader:
    """Steps through a video's frames, upright as a player shows them."""

    def __init__(self, path: Path) -> None:
        _silence_ffmpeg()
        self.path = path
        self._capture = cv2.VideoCapture(_address(path), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise self._undecodable()
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.rate = self._capture.get(cv2.CAP_PROP_FPS)
        #: 0 where the file does not say.
        self.stated_frames = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        self.width = int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        self.height = int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        self.frames_read = 0
        #: When the current frame is shown.
        self.seconds = 0.0

    def frames(self, every: int) -> Iterator[int]:
        """Stops at every Nth frame, and gives its number, counted from 0."""
        while self._capture.grab():
            number = self.frames_read
            self.frames_read += 1
            # The last frames of some formats come with no time.
            self.seconds = max(self.seconds, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            if number % every == 0:
                yield number

    def picture(self) -> Array:
        """The current frame, as (H, W, 3) uint8 RGB."""
        decoded, bgr = self._capture.retrieve()
        if not decoded:
            raise self._undecodable()
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)

    def check_complete(self) -> None:
        """Call after the last frame: to OpenCV, a damaged frame is just the end of the video."""
        if not self.frames_read:
            raise self._undecodable()
        if self.frames_read >= self.stated_frames:
            return
        # The count alone proves nothing: it is a guess where the frame rate varies, and a trimmed
        # MP4 counts the frames that it hides.
        unseen_seconds = (self.stated_frames - 1) / self.rate - self.seconds
        can_hide = self.path.suffix.lower() in MP4_SUFFIXES
        if (
            is_cut_short(self.path)
            or any(self._capture.grab() for _ in range(_FRAMES_PAST_FAILURE))
            or (unseen_seconds > _SOUND_OVERHANG_SECONDS and not can_hide)
        ):
            raise InputError(
                f"{self.path}: ends after {self.frames_read} of its {self.stated_frames} frames; "
                "copy it again"
            )
        if self.stated_frames - self.frames_read > self.rate * _SOUND_OVERHANG_SECONDS:
            logging.getLogger("ilcseg").warning(
                "%s has %d frames where its header suggests %d. That is normal if it was trimmed "
                "or its frame rate varies; otherwise it is damaged",
                *(self.path, self.frames_read, self.stated_frames),
            )

    def close(self) -> None:
        self._capture.release()

    def _undecodable(self) -> InputError:
        return InputError(f"{self.path}: cannot be decoded as video; copy it again, or convert it")


class VideoWriter:
    """Writes MPEG-4 part 2 (`mp4v`): OpenCV's wheels have no H.264 encoder."""

    def __init__(self, path: Path, height: int, width: int, rate: float) -> None:
        _silence_ffmpeg()
        # The codec takes only even sizes, and OpenCV would cut off the odd row or column.
        self._padding = (0, height % 2, 0, width % 2)
        size = (2 * math.ceil(width / 2), 2 * math.ceil(height / 2))
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        self._writer = cv2.VideoWriter(_address(path), cv2.CAP_FFMPEG, codec, rate, size)
        self.is_open = self._writer.isOpened()
        self.frames_written = 0

    def write(self, rgb: Array) -> None:
        even = cv2.copyMakeBorder(rgb, *self._padding, cv2.BORDER_REPLICATE)
        self._writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))
        self.frames_written += 1

    def close(self) -> None:
        self._writer.release()


@contextmanager
def writing_video(path: Path, like: VideoReader, every: int) -> Iterator[VideoWriter]:
    """A writer for every Nth frame of a video, which plays for as long as that video does."""
    rate = like.rate / every
    with closing(VideoWriter(path, like.height, like.width, rate)) as writer:
        if not writer.is_open:
            raise InputError(
                f"{like.path}: the mp4v writer does not open for {like.width}×{like.height} "
                f"pixels at {rate:g} frames a second; leave out --overlays"
            )
        yield writer
    # OpenCV reports no failed write. The index comes last in the file, so it tells.
    written = cv2.VideoCapture(_address(path), cv2.CAP_FFMPEG)
    if written.get(cv2.CAP_PROP_FRAME_COUNT) != writer.frames_written:
        raise OSError(errno.EIO, "the overlay video came out incomplete")
