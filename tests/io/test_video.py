from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

from ilcseg.errors import InputError
from ilcseg.io.video import reading_video

KINDS = [
    *(("mp4", "libx264"), ("mov", "mpeg4"), ("mkv", "libx264"), ("webm", "libvpx")),
    *(("avi", "mpeg4"), ("flv", "flv"), ("wmv", "wmv2"), ("mts", "libx264")),
]
PICTURE = np.kron(np.random.default_rng(0).integers(0, 256, (3, 4, 3)), np.ones((16, 16, 1)))
PICTURE = PICTURE.astype(np.uint8)


def write(path, codec, stamps=range(50), sound=0, matrix=None):
    """At 25 frames a second, with `sound` seconds of silence."""
    options = {"movflags": "+faststart"} if path.suffix in (".mp4", ".mov") else {}
    with av.open(path, "w", container_options=options) as video:
        video.metadata["title"] = "caf?"
        stream = video.add_stream(codec, 25, width=64, height=48)
        stream.set_display_matrix(matrix)
        audio = video.add_stream("mp2", 32000, layout="mono") if sound else None
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.roll(PICTURE, number, 1), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
        if audio:
            silence = np.zeros((1, 32000 * sound), np.int16)
            frame = av.AudioFrame.from_ndarray(silence, "s16", "mono")
            frame.sample_rate, frame.pts = 32000, 0
            video.mux([*audio.encode(frame), *audio.encode()])
    return path


def times(path) -> list[float]:
    with reading_video(path, 1e6, 1) as video:
        starts = [float(video.start) for _ in video.frames(1)]
        video.check_complete()
    return starts


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
@pytest.mark.parametrize("stamps", [range(50), range(250, 300), [0, 1, 2, 40, 41, 99]])
def test_a_whole_video_gives_each_frames_time(tmp_path, suffix, codec, stamps):
    if (suffix, stamps[-1]) == ("avi", 299):
        return  # It always starts at zero.
    found = times(write(tmp_path / f"a.{suffix}", codec, stamps))
    np.testing.assert_allclose(found, (np.array(stamps) - stamps[0]) / 25, atol=1e-3)


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "libx264"), ("avi", "mpeg4")])
def test_sound_may_outlast_the_pictures(tmp_path, suffix, codec):
    assert len(times(write(tmp_path / f"a.{suffix}", codec, sound=5))) == 50


@pytest.mark.parametrize(("suffix", "codec"), KINDS[:5])
def test_a_video_that_lacks_any_frame_is_refused(tmp_path, suffix, codec):
    path = write(tmp_path / f"a.{suffix}", codec)
    with av.open(path) as video:
        places = sorted((packet.pos, packet.size) for packet in video.demux() if packet.size)
    data = path.read_bytes()
    for place, size in (places[20], places[-1]):
        for length in (place + size // 2, place):
            path.write_bytes(data[:length])
            with pytest.raises(InputError, match="cut short or damaged"):
                times(path)
    assert av.logging.get_level() is None


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    path = write(tmp_path / "a.avi", "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert len(times(path)) == 50


def test_an_mpeg_program_stream(tmp_path):
    assert len(times(write(tmp_path / "a.mpg", "mpeg2video"))) == 50


def test_joined_recordings_keep_time(tmp_path):
    path = write(tmp_path / "a.mts", "libx264")
    path.write_bytes(path.read_bytes() * 2)
    np.testing.assert_allclose(times(path), np.arange(100) / 25, atol=1e-3)


@pytest.mark.parametrize(("swap", "x", "y"), list(product((0, 1), (1, -1), (1, -1))))
def test_each_display_matrix_is_followed(tmp_path, swap, x, y):
    (a, b), (c, d) = turn = np.roll(np.diag([x, y]), swap, 1)
    matrix = [int(value) << 16 for value in (a, b, 0, c, d, 0, 0, 0, 1 << 14)]
    with reading_video(write(tmp_path / "a.mp4", "libx264", [0]), 1e6, 1) as video:
        stored = video.picture()
    places = np.dstack(np.meshgrid(range(64), range(48))) @ turn
    places -= places.min(axis=(0, 1))
    with reading_video(write(tmp_path / "b.mp4", "libx264", [0], matrix=matrix), 1e6, 1) as video:
        shown = video.picture()
        assert shown.shape[:2] == (video.height, video.width)
    np.testing.assert_array_equal(shown[places[..., 1], places[..., 0]], stored)
