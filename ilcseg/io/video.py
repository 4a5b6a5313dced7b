"""Reads a video as a player shows it, and writes one that browsers play."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ilcseg.arrays import Array
from ilcseg.errors import InputError

# FFmpeg goes by a file's content, and its playlists and scripts name other files and addresses.
_ONLY_THIS_FILE = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,mpegvideo,m4v,h264,hevc",
    "protocol_whitelist": "none",
}
#: How far a stated duration may pass the last packet, beyond the longest pause between two.
_SLACK_SECONDS = 0.25
_TICK = Fraction(1, 90_000)
#: FFmpeg's number for BT.601, in which it converts from RGB. Untold, browsers assume BT.709.
_BT601 = 6


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    with file:
        try:
            container = av.open(file, "r", container_options=_ONLY_THIS_FILE)
        except (av.FFmpegError, OSError):
            raise _undecodable(path) from None
        with container:
            yield container


@contextmanager
def reading_video(path: Path, max_pixels: float, threads: int) -> Iterator["VideoReader"]:
    with _opened(path) as container:
        yield VideoReader(path, container, max_pixels, threads)


class VideoReader:
    """Steps through a video's frames, turned and mirrored as its display matrix says."""

    def __init__(
        self, path: Path, container: InputContainer, max_pixels: float, threads: int
    ) -> None:
        self.path, self.threads, self._container = path, threads, container
        stream = cast(av.VideoStream | None, container.streams.best("video"))
        if stream is None or (codec := stream.codec_context) is None:
            raise _undecodable(path)
        if codec.width * codec.height > max_pixels:
            raise InputError(
                f"{path}: {codec.width}×{codec.height} pixels is over the limit of "
                f"{max_pixels / 1e6:g} megapixels; reduce it"
            )
        self._stream, self._converter = stream, VideoReformatter()
        codec.thread_type, codec.thread_count = "AUTO", threads
        #: Frames a second, as far as the header tells.
        self.rate = _fraction(stream.guessed_rate or 25)
        self.stated_frames = stream.frames or round((container.duration or 0) / 1e6 * self.rate)
        self.frames_read = 0
        #: When the current frame comes and goes, in seconds since the first.
        self.start = self.end = Fraction(0)
        self._broke_off = False
        self._decoded = self._decode()
        if (first := next(self._decoded, None)) is None:
            raise _undecodable(path)
        self._frame, self._size = first, (first.width, first.height)
        matrix = first.side_data.get("DISPLAYMATRIX")
        # It takes the stored (x, y) to (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        self._flipped = (b < 0, c < 0) if self._transposed else (d < 0, a < 0)
        self.width, self.height = self._size[::-1] if self._transposed else self._size
        aspect = _fraction(stream.sample_aspect_ratio or 1)
        #: A pixel's width over its height.
        self.aspect = 1 / aspect if self._transposed else aspect

    def frames(self, every: int) -> Iterator[int]:
        """Stops at every Nth frame, and gives its number, counted from 0."""
        tick, zero = _fraction(self._stream.time_base or 0), None
        for number, frame in enumerate(chain([self._frame], self._decoded)):
            self._frame, stamp = frame, frame.best_effort_timestamp
            if stamp is not None and (zero is None or stamp * tick - zero <= self.start):
                zero = stamp * tick - self.end  # Joined recordings start their clocks again.
            self.start = self.end if stamp is None or zero is None else stamp * tick - zero
            self.end = self.start + (frame.duration * tick or 1 / self.rate)
            self.frames_read += 1
            if number % every == 0:
                yield number

    def picture(self) -> Array:
        """The current frame, as (H, W, 3) uint8 RGB. All frames get the size of the first."""
        frame = self._converter.reformat(self._frame, *self._size, "rgb24", interpolation="BICUBIC")
        rgb: Array = frame.to_ndarray()
        rgb = cv2.transpose(rgb) if self._transposed else rgb
        for axis in np.flatnonzero(self._flipped):
            rgb = cv2.flip(rgb, int(axis))
        return np.ascontiguousarray(rgb)

    def check_complete(self) -> None:
        """Call after the last frame: FFmpeg takes most damage for the end, or skips it."""
        if self._broke_off or _lacks_packets(self.path, self._stream.index):
            stated = f"its {self.stated_frames}" if self.stated_frames > self.frames_read else "its"
            raise InputError(
                f"{self.path}: cut short or damaged, after {self.frames_read} of {stated} frames; "
                "copy it again"
            )

    def _decode(self) -> Iterator[av.VideoFrame]:
        begun = patched = False
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    if begun:
                        raise
                    continue  # A recording of a broadcast may begin between two key frames.
                begun |= bool(frames)
                patched |= any(frame.decode_error_flags for frame in frames)
                yield from frames
        except (av.FFmpegError, OSError):
            self._broke_off = True
        if patched and not self._broke_off:
            logging.getLogger("ilcseg").warning(
                "%s has damaged frames, which the decoder patched up", self.path
            )


def _lacks_packets(path: Path, index: int) -> bool:
    """Reads the file again without decoding, and compares what it holds with what it states."""
    ends: dict[int, float] = {}
    pause, is_cut = 0.0, False
    with _opened(path) as container:
        with _ffmpeg_errors() as errors:
            try:
                for packet in container.demux():
                    stamp = packet.dts if packet.pts is None else packet.pts
                    if stamp is not None and packet.time_base:
                        end = float((stamp + (packet.duration or 0)) * packet.time_base)
                        before = ends.get(packet.stream_index, end)
                        ends[packet.stream_index] = max(before, end)
                        if packet.stream_index == index:
                            pause, is_cut = max(pause, end - before), packet.is_corrupt
            except (av.FFmpegError, OSError):
                return True
        kind, stream = container.format.name, container.streams[index]
        is_cut |= any(e.pos + e.size > (container.size or 0) for e in stream.index_entries[-1:])
        if is_cut or any(source == kind for _, source, _ in errors):
            return True
        if kind == "avi":  # FFmpeg shortens its duration to suit the file's size.
            return ends.get(index, 0) < (stream.frames - 0.5) * float(stream.time_base or 0)
        if not ends or container.duration_estimation_method != "stream":
            return False
        start, duration = ((time or 0) / 1e6 for time in (container.start_time, container.duration))
    # Some writers count the duration from the first packet, and some from zero.
    end, slack = max(ends.values()), pause + _SLACK_SECONDS
    return end - start < duration - slack and abs(end - duration) > slack


@contextmanager
def _ffmpeg_errors() -> Iterator[list[tuple[int, str, str]]]:
    level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skipping)


def _fraction(ratio: "av.AVRational | int") -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def _undecodable(path: Path) -> InputError:
    return InputError(f"{path}: cannot be decoded as video; copy it again, or convert it")


@contextmanager
def writing_video(path: Path, like: VideoReader) -> Iterator[Callable[[Array, Fraction], None]]:
    """H.264 in MP4. Gives the function that adds an RGB frame, with the second at which it comes.

    Each frame stays until the next, and the last until the end of `like`.
    """
    padding = (0, like.height % 2, 0, like.width % 2)  # Browsers take only even sizes.
    starts: deque[int] = deque()
    held: list[av.VideoFrame | None] = []

    with av.open(path, "w", "mp4", container_options={"movflags": "+faststart"}) as container:
        # Without B-frames, packets come in the frames' order.
        options = {"preset": "veryfast", "bf": "0"}
        stream = container.add_stream("libx264", like.rate, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = like.width + padding[3], like.height + padding[1]
        codec.pix_fmt, codec.colorspace, codec.sample_aspect_ratio = "yuv420p", _BT601, like.aspect
        codec.time_base, codec.thread_count = _TICK, like.threads
        try:
            codec.open()
        except av.FFmpegError:
            raise InputError(
                f"{like.path}: H.264 does not take {like.width}×{like.height} pixels; "
                "leave out --overlays"
            ) from None

        def flush(until: Fraction) -> None:
            """A frame is encoded once the next is known, since its packet states its length."""
            starts.append(max(round(until / _TICK), starts[-1] + 1 if starts else 0))
            for frame in held:
                for packet in stream.encode(frame):
                    packet.duration = starts[1] - starts[0]
                    starts.popleft()
                    container.mux(packet)
            held.clear()

        def add(rgb: Array, start: Fraction) -> None:
            flush(start)
            even: Array = cv2.copyMakeBorder(rgb, *padding, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(even, "rgb24")
            frame.pts, frame.time_base = starts[-1], _TICK
            held.append(frame.reformat(format="yuv420p", dst_colorspace="ITU601"))

        yield add
        held.append(None)  # Drains the encoder.
        flush(like.end)
