"""Files as they come, and the outputs that can be asked for."""

import os
import re
import struct
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.batch import writers
from ilcseg.io import probabilities


def test_odd_names_and_formats_are_mirrored(cli, files, any_model):
    names = ["a b.JPG", "été/日本語.v2.final.Png", "x/y/z.bmp", "x/y.TIFF", "-w.webp", "100%d.jpeg"]
    files.photos(*(f"in/{name}" for name in names))
    done = cli("segment", any_model, "in", "-o", "out")
    assert (done.code, done.out) == (
        0,
        "files: 6 segmented, 0 up to date, 0 failed, 0 passed over\n",
    )
    expected = {name.rpartition(".")[0] + ".png": name for name in names}
    assert set(files.contents("out")) == set(expected)
    model = ilcseg.load(any_model)
    for output, name in expected.items():
        labels = model.segment(np.array(Image.open(f"in/{name}"))).labels
        with Image.open(f"out/{output}") as mask:
            assert (mask.mode, len(mask.getpalette())) == ("P", 768)
            np.testing.assert_array_equal(mask, np.array(model.legend.values)[labels])


def test_each_file_gives_the_result_of_its_clean_twin(cli, files, any_model):
    Path("in").mkdir()
    clean = Image.fromarray(files.picture())
    grey, palette = clean.convert("L"), clean.quantize(64)
    twins = {"rgba": "clean", "cmyk": "clean", "deep": "clean", "twelve": "clean"}
    twins |= {"grey": "grey-rgb", "palette": "palette-rgb", "phone": "phone-first"}
    clean.save("in/clean.png")
    clean.convert("RGBA").save("in/rgba.png")
    clean.convert("CMYK").save("in/cmyk.tif")
    bgr = files.picture()[..., ::-1].astype(np.float64)
    cv2.imwrite("in/deep.png", (bgr * 257).astype(np.uint16))
    cv2.imwrite("in/twelve.tif", (bgr * 4095 / 255).round().astype(np.uint16))
    for name, image in (("grey", grey), ("palette", palette)):
        image.save(f"in/{name}.png")
        image.convert("RGB").save(f"in/{name}-rgb.png")
    clean.save("in/phone.jpg", "MPO", save_all=True, append_images=[clean.rotate(180)])
    Image.fromarray(np.array(Image.open("in/phone.jpg"))).save("in/phone-first.png")
    turn = Image.Transpose
    stored = [turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    stored += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    for orientation, undone in enumerate(stored, 2):
        exif = Image.Exif()
        exif[0x0112] = orientation
        clean.transpose(undone).save(f"in/turn{orientation}.png", exif=exif)
        twins[f"turn{orientation}"] = "clean"

    assert "1 failed" in cli("segment", any_model, "in", "-o", "out").out  # The grey one.
    assert cli("segment", any_model, "in", "-o", "out", "--force").code == 0
    masks = files.contents("out")
    assert len(np.unique(files.mask("out/clean.png"))) > 1
    assert [
        name for name, twin in twins.items() if masks[f"{name}.png"] != masks[f"{twin}.png"]
    ] == []


def test_degenerate_images(cli, files, any_model):
    Path("in").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (3, 2000, 3), np.uint8)
    flat = np.zeros((40, 50, 3), np.uint8)
    images = {"dot": noise[:1, :1], "wide": noise, "tall": noise.swapaxes(0, 1)}
    images |= {"black": flat, "white": flat + 255}
    for name, rgb in images.items():
        Image.fromarray(rgb).save(f"in/{name}.png")
    options = ("--probabilities", "--areas", "--overlays", "--scale", "native")
    done = cli("segment", any_model, "in", "-o", "out", *options)
    assert done.code == 0, done.err
    for name, rgb in images.items():
        assert files.mask(f"out/{name}.png").shape == rgb.shape[:2]
        with h5py.File(f"out/{name}.probabilities.h5") as file:
            np.testing.assert_allclose(file["probabilities"][:].sum(axis=2), 1, atol=1e-4)
    assert "nan" not in Path("out/areas.csv").read_text()


def test_overlays_probabilities_and_areas_are_the_models(cli, files, any_model, monkeypatch):
    monkeypatch.setattr(probabilities, "_STRIP_VALUES", 64 * 5 * 7)
    files.photos("in/a.png")
    options = ("--probabilities", "--areas", "--overlays", "--scale", "native")
    done = cli("segment", any_model, "in", "-o", "out", *options)
    assert done.code == 0
    model = ilcseg.load(any_model)
    result = model.segment(files.picture(), scale="native")
    with h5py.File("out/a.probabilities.h5") as file:
        assert tuple(file["classes"].asstr()) == model.classes
        np.testing.assert_allclose(file["probabilities"], result.probabilities, atol=1e-6)
    (row,) = files.rows("out/areas.csv")
    assert list(row.values())[:4] == ["in/a.png", "ok", "64", "48"]
    np.testing.assert_allclose(
        [float(row[name]) for name in model.classes], result.areas, atol=1e-7
    )
    blend = (files.picture() + np.array(model.legend.colours)[result.labels]) / 2
    assert np.median(np.abs(files.mask("out/a.overlay.jpg") - blend)) < 8


def test_an_overlay_has_no_seams(cli, files, model, monkeypatch):
    files.photos("a.png")
    cli("segment", model, "a.png", "-o", "whole", "--overlays")
    monkeypatch.setattr(writers, "_STRIP_PIXELS", 5 * 64)
    cli("segment", model, "a.png", "-o", "strips", "--overlays")
    assert files.contents("strips") == files.contents("whole")


@pytest.mark.parametrize("preset", ["fast", "ilc"])
def test_figures(cli, files, model_of, preset):
    files.photos("a.png")
    assert cli("segment", model_of(preset), "a.png", "-o", "out", "--figures").code == 0
    weights, sizes = files.mask("out/a.weights.png"), files.mask("out/a.sizes.png")
    assert sizes.shape[1] > weights.shape[1]  # By the fused result.
    for figure in (weights, sizes):
        redness = figure[..., 0].astype(int) - figure[..., 2]
        assert min((redness > 50).mean(), (redness < -50).mean()) > 0.01


def test_an_image_too_large_for_figures_fails_alone(cli, files, model, monkeypatch):
    monkeypatch.setattr("ilcseg.methods.words.predictor.TILE_PIXELS", 1000)
    files.photos("a.png")
    done = cli("segment", model, "a.png", "-o", "out", "--figures")
    assert (done.code, "a.png: figures are drawn for" in done.err) == (1, True)


def test_junk_is_counted(cli, files, model):
    files.photos("in/a.jpg", "in/__MACOSX/a.jpg")
    for name in ("._a.jpg", ".DS_Store", "Thumbs.db", "notes.txt", "clip.mp4"):
        Path("in", name).write_bytes(b"\0\5\26\7")
    done = cli("segment", model, "in", "-o", "out")
    assert (done.code, list(files.contents("out"))) == (0, ["a.png"])
    assert "6 passed over" in done.out
    by_name = cli("segment", model, "in/a.jpg", "in/._a.jpg", "in/notes.txt", "-o", "out")
    assert (by_name.code, "2 passed over" in by_name.out) == (0, True)


@pytest.mark.parametrize("out", ["in/out", "in"])
def test_our_own_outputs_are_passed_over(cli, files, model, out):
    files.photos("in/a.jpg", "in/sub/b.jpg")
    assert cli("segment", model, "in", "-o", out, "--overlays").code == 0
    again = cli("segment", model, "in", "-o", out, "--overlays")
    assert again.code == 0
    assert "0 segmented, 2 up to date, 0 failed" in again.out
    assert cli("segment", model, "in", "-o", "elsewhere").code == 0
    assert list(files.contents("elsewhere")) == ["a.png", "sub/b.png"]


def test_failures_are_named_and_the_rest_goes_on(cli, files, any_model):
    files.photos("in/a.jpg", "in/cut.jpg", "in/cut2.png", "in/z.jpg")
    for cut in map(Path, ("in/cut.jpg", "in/cut2.png")):
        cut.write_bytes(cut.read_bytes()[:-300])
    Path("in/empty.jpg").touch()
    Path("in/text.png").write_text("<html>")
    Path("in/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    Path("in/gone.jpg").symlink_to("nowhere")
    page = Image.fromarray(files.picture())
    page.save("in/pages.webp", save_all=True, append_images=[page.rotate(180)])
    page.save("in/camera.nef", "TIFF")

    done = cli("segment", any_model, "in", "-o", "out", "--areas")
    assert (done.code, list(files.contents("out"))) == (1, ["a.png", "areas.csv", "z.png"])
    assert "2 segmented, 0 up to date, 8 failed" in done.out
    rows = files.rows("out/areas.csv")
    assert [row["file"] for row in rows] == sorted(map(str, Path("in").iterdir()))
    for row in rows[1:-1]:
        assert (row["status"], row["sky"]) == ("failed", "")
        assert f"error: {row['file']}: {row['problem']}\n" in done.err


def test_an_image_over_the_limit_is_refused_from_its_header(cli, files, any_model):
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 30000, 20000, 8, 2, 0, 0, 0))
    Path("vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    done = cli("segment", any_model, "vast.png", "-o", "out")
    assert (done.code, "vast.png: 30000×20000 pixels is over the limit" in done.err) == (1, True)
    Image.new("RGB", (1100, 1000)).save("big.png")
    done = cli("segment", any_model, "big.png", "-o", "out", "--max-megapixels", 1)
    assert (done.code, "limit of 1 megapixels" in done.err) == (1, True)


def test_names_stay_text_in_the_table(cli, files, model):
    names = ["=1+1.jpg", "@SUM(A1).jpg", 'a,"b"\nc.jpg', os.fsdecode(b"caf\xe9.jpg")]
    files.photos(*names)
    trained = ilcseg.load(model)
    named = ("=A1", "file", "file_2", "'=A1", "file_pixels")
    trained.changed(legend=replace(trained.legend, names=named)).save("named.h5")
    assert cli("segment", "named.h5", ".", "-o", "out", "--areas").code == 0
    rows = files.rows("out/areas.csv")
    assert [row["file"] for row in rows] == [
        "'=1+1.jpg",
        "'@SUM(A1).jpg",
        names[2],
        r"caf\udce9.jpg",
    ]
    header = Path("out/areas.csv").read_text().partition("\n")[0].split(",")
    assert header[4:10] == ["'=A1", "file_3", "file_2", "'=A1_2", "file_pixels", "problem"]
    assert len(set(header)) == len(header) == 15


def test_a_name_too_long_for_its_output_fails_alone(cli, files, model):
    files.photos("in/a.jpg", f"in/{'n' * 250}.jpg")
    done = cli("segment", model, "in", "-o", "out", "--overlays")
    assert (done.code, "File name too long" in done.err) == (1, True)
    assert list(files.contents("out")) == ["a.overlay.jpg", "a.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("empty -o out", "no image found in empty"),
        ("missing.jpg -o out", "missing.jpg does not exist"),
        ("a.jpg", "-o OUT"),
        ("-o out", "give something to segment"),
        ("a.jpg -o mask.png", "-o takes a folder"),
        ("a.jpg -o notes", "cannot write notes"),
        ("a.jpg -o out --every 5", "--every is for videos"),
        ("a.jpg -o out --split", "add --objects"),
        ("a.jpg -o out --areas --pixel-size 0um", "give a length"),
        ("a.jpg -o out --bands 0,1", "numbers from 1"),
        ("a.jpg -o out --scale big", "native"),
        ("a.jpg -o out --format jpeg", "png"),
        ("a.jpg -o out --figures", "--figures"),
        ("a.jpg -o out --set codebook.words=9", "only how it finds `regions`"),
        ("a.jpg -o out --set regions.scael=9", "scale"),
        ("a.jpg -o out --workdir w", "go with a config"),
    ],
)
def test_wrong_usage(cli, files, model_of, arguments, message):
    files.photos("a.jpg")
    Path("empty").mkdir()
    Path("notes").touch()
    done = cli("segment", model_of("scenes"), *arguments.split())
    assert (done.code, done.err.count("\n"), Path("out").exists()) == (2, 1, False)
    assert message in done.err


def test_a_config_stands_for_its_model(cli, files, tiny_project):
    untrained = cli("segment", "fast.yaml", "data/images", "-o", "out")
    assert (untrained.code, "ilcseg train" in untrained.err) == (2, True)
    ilcseg.train("fast.yaml", workdir="work/fast")
    assert cli("segment", "fast.yaml", "data/images", "-o", "out").code == 0
    assert "8 up to date" in cli("segment", "work/fast/model.h5", "data/images", "-o", "out").out
    assert cli("segment", "fast.yaml").out == "work/fast/segment.h5\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_forks_come_before_threads_give_the_same_files_and_leave_large_images(
    cli, files, spawn, any_model
):
    files.photos(*(f"in/{number:02}.jpg" for number in range(50)))
    Path("in/07.jpg").write_bytes(b"")
    Image.fromarray(files.picture(size=(72, 96))).save("in/40.jpg")
    watch = """
from ilcseg.batch import images
images.PIXELS_IN_FLIGHT, parent = 72 * 96, os.getpid()
def render(order, plane, real=images.render):
    if os.getpid() == parent:
        os.write(2, f"here:{order.stem} ".encode())
    return real(order, plane)
images.render = render
os.register_at_fork(before=lambda: os.write(2, b"threads:%d " % len(os.listdir("/proc/self/task"))))
"""
    one = cli("segment", any_model, "in", "-o", "one", "--areas", "-j", 1)
    out, err = spawn(
        "segment", any_model, "in", "-o", "two", "--areas", "-j", 2, before=watch
    ).communicate()
    assert (out, files.contents("two")) == (one.out, files.contents("one"))
    assert re.findall(r"threads:(\d+)", err) == ["1", "1"]
    assert sorted(map(int, re.findall(r"here:(\d+)", err))) == [0, *range(40, 50)]
    assert not list(Path("two/.ilcseg/staging").iterdir())
