import struct
import tracemalloc
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import ilcseg


def decoded(path) -> list[np.ndarray]:
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1].copy())
    return frames


def timing(path) -> tuple[list[float], float]:
    with av.open(path) as video:
        return [round(frame.time, 3) for frame in video.decode(video=0)], video.duration / 1e6


def test_a_video_gives_the_masks_of_its_frames(cli, files, film, any_model):
    film("my clip.MP4")
    Path("frames").mkdir()
    for number, rgb in enumerate(decoded("my clip.MP4")):
        Image.fromarray(rgb).save(f"frames/{number:06}.png")
    done = cli("segment", any_model, "my clip.MP4", "-o", "out")
    assert (done.code, "my clip.MP4: 9 frames read, 9 segmented" in done.out) == (0, True)
    cli("segment", any_model, "frames", "-o", "stills")
    assert files.contents("out/my clip") == files.contents("stills")


def test_every_nth_frame_with_overlay_areas_and_scene_map(cli, files, film, any_model):
    film("a.avi", codec="MJPG")
    options = ("--every", 4, "--overlays", "--areas", "--scene-map")
    done = cli("segment", any_model, "a.avi", "-o", "out", *options)
    assert (done.code, "9 frames read, 3 segmented" in done.out) == (0, True)
    assert list(files.contents("out/a")) == ["000000.png", "000004.png", "000008.png"]

    model, frames = ilcseg.load(any_model), decoded("a.avi")[::4]
    results = [model.segment(rgb) for rgb in frames]
    rows = files.rows("out/a.areas.csv")
    times = [(row["frame"], row["seconds"]) for row in rows]
    assert times == [("0", "0.000"), ("4", "0.400"), ("8", "0.800")]
    for row, result, rgb, shown in zip(
        rows, results, frames, decoded("out/a.overlay.mp4"), strict=True
    ):
        np.testing.assert_allclose([float(row[k]) for k in model.classes], result.areas, atol=1e-7)
        blend = (rgb + np.array(model.legend.colours)[result.labels]) / 2
        assert np.median(np.abs(shown - blend)) < 12
    assert timing("out/a.overlay.mp4") == ([0, 0.4, 0.8], 0.9)
    mean = np.mean([result.probabilities for result in results], axis=0, dtype=np.float64)
    np.testing.assert_array_equal(files.mask("out/a.scene.png"), mean.argmax(axis=2))


def test_a_second_run_does_the_frames_that_are_left(cli, files, film, model):
    film("a.mp4")
    cli("segment", model, "a.mp4", "-o", "whole", "--areas")
    cli("segment", model, "a.mp4", "-o", "out", "--areas", "--every", 2)
    assert "4 segmented, 5 up to date" in cli("segment", model, "a.mp4", "-o", "out", "--areas").out
    assert files.contents("out") == files.contents("whole")
    assert "0 segmented, 1 up to date" in cli("segment", model, "a.mp4", "-o", "out", "--areas").out


def test_a_phones_video_is_turned_upright(cli, files, film, model):
    film("a.mp4", 2)
    upright, data = np.rot90(decoded("a.mp4")[0], -1), bytearray(Path("a.mp4").read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    Path("a.mp4").write_bytes(data)
    assert cli("segment", model, "a.mp4", "-o", "out", "--overlays", "--scene-map").code == 0
    labels = ilcseg.load(model).segment(upright).labels
    np.testing.assert_array_equal(files.mask("out/a/000000.png"), labels)
    assert decoded("out/a.overlay.mp4")[0].shape == upright.shape


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.avi", "of its 60 frames"), ("a.mkv", "of its 60 frames"), ("a.mp4", "cannot be decoded")],
)
def test_a_video_cut_short_fails_by_name(cli, files, film, model, name, message):
    film(name, 60, "mp4v" if name == "a.mp4" else "MJPG")
    film("whole.mkv")
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) // 2])
    options = ("--every", 8, "--overlays", "--areas", "--scene-map")
    done = cli("segment", model, name, "whole.mkv", "-o", "out", *options)
    assert (done.code, f"error: {name}: " in done.err, message in done.err) == (1, True, True)
    assert Path("out/a/000000.png").exists() == (name != "a.mp4")
    assert (len(list(Path("out").glob("a.*"))), len(list(Path("out").glob("whole.*")))) == (0, 3)


def test_damage_in_the_middle_is_not_taken_for_the_end(cli, film, model):
    film("a.mp4", 60)
    data = bytearray(Path("a.mp4").read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    Path("a.mp4").write_bytes(data)
    done = cli("segment", model, "a.mp4", "-o", "out", "--every", 30)
    assert (done.code, "of its 60 frames" in done.err) == (1, True)


def test_a_trimmed_video_is_whole(cli, film, model):
    film("a.mp4", 20)
    data = bytearray(Path("a.mp4").read_bytes())
    shown = data.index(b"elst") + 12
    struct.pack_into(">II", data, shown, 1500, 5 * 1024)  # 1.5 s, from the sixth frame.
    Path("a.mp4").write_bytes(data)
    done = cli("segment", model, "a.mp4", "-o", "out", "--every", 30)
    assert (done.code, "15 frames read" in done.out, "warning" in done.err) == (0, True, False)


def test_an_overlay_keeps_a_varying_frame_rate_and_suits_browsers(cli, files, model):
    with av.open("a.mkv", "w") as video:
        stream = video.add_stream("ffv1", 10, width=63, height=47, time_base=Fraction(1, 1000))
        for stamp in (7000, 7100, 7150, 9000, 9100):
            frame = av.VideoFrame.from_ndarray(files.picture(stamp, (47, 63)), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    done = cli("segment", model, "a.mkv", "-o", "out", "--overlays", "--areas")
    assert (done.code, "warning" in done.err) == (0, False)
    times = [0, 0.1, 0.15, 2, 2.1]
    assert [float(row["seconds"]) for row in files.rows("out/a.areas.csv")] == times
    assert timing("out/a.overlay.mp4") == (times, 2.2)
    with av.open("out/a.overlay.mp4") as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 64, 48)
    data = Path("out/a.overlay.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.mts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(cli, film, model, text):
    film("other.mts")
    Path("a.mp4").write_text(text)
    done = cli("segment", model, "a.mp4", "-o", "out")
    assert (done.code, "cannot be decoded" in done.err, Path("out/a").exists()) == (1, True, False)


def test_a_size_that_h264_lacks_fails_by_name(cli, model):
    writer = cv2.VideoWriter("wide.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (16400, 16))
    writer.write(np.zeros((16, 16400, 3), np.uint8))
    writer.release()
    done = cli("segment", model, "wide.avi", "-o", "out", "--overlays")
    assert (done.code, "wide.avi: H.264 does not take" in done.err) == (1, True)


def test_an_overlay_that_fills_the_disk_is_not_kept(cli, film, spawn, model):
    film("a.mp4", 60)
    cli("segment", model, "a.mp4", "-o", "out")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    process = spawn("segment", model, "a.mp4", "-o", "out", "--overlays", before=limit)
    error = process.communicate()[1]
    assert (process.returncode, "cannot write" in error) == (2, True), error
    assert not Path("out/a.overlay.mp4").exists()


def test_videos_and_images_that_would_share_outputs(cli, files, film, model):
    film("a.mp4")
    film("a.avi")
    files.photos("in/a/000007.jpg")
    for other in ("a.avi", "in"):
        done = cli("segment", model, "a.mp4", other, "-o", "out")
        assert (done.code, "would share" in done.err) == (2, True)


def test_memory_does_not_grow_with_the_frames(cli, film, model):
    def peak(count: int) -> int:
        film(f"{count}.mp4", count)
        options = ("--overlays", "--areas", "--scene-map", "--jobs", 1)
        tracemalloc.start()
        assert cli("segment", model, f"{count}.mp4", "-o", f"out{count}", *options).code == 0
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    _, short, long = map(peak, (2, 20, 200))
    assert long - short < 180 * 48 * 64  # Less than keeping each frame's labels would take.
