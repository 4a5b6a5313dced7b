"""Many images, and huge ones. Set ILCSEG_SLOW=1 for the tests that take minutes."""

import os
import re
import sys
import threading
import time
from pathlib import Path

import cv2
import pytest

import ilcseg
from ilcseg.batch import images
from ilcseg.methods import config_from_dict

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")
slow = pytest.mark.skipif("ILCSEG_SLOW" not in os.environ, reason="set ILCSEG_SLOW=1")

AT_EXIT = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"


def peak_megabytes(process) -> float:
    printed, error = process.communicate()
    assert process.returncode == 0, error
    return int(re.search(r"VmHWM:\s+(\d+)", printed)[1]) / 1024


def many(files, folder: str, count: int) -> None:
    Path(folder).mkdir()
    cv2.imwrite(f"{folder}/0.jpg", files.picture()[::4, ::4])
    for number in range(1, count):
        os.link(f"{folder}/0.jpg", f"{folder}/{number}.jpg")


def test_the_first_result_of_50000_comes_within_seconds(files, spawn, model):
    many(files, "in", 50_000)
    # Processor time, which does not depend on what else the machine is doing.
    at_first = """
import os, time
def replace(source, target, real=os.replace):
    real(source, target)
    if str(target).endswith(".png"):
        print(time.process_time(), flush=True)
        os._exit(0)
os.replace = replace
"""
    printed, _ = spawn("segment", model, "in", "-o", "out", before=at_first).communicate()
    assert list(files.contents("out")) == ["0.png"]
    assert float(printed) < 6


@pytest.mark.parametrize("count", [1500, pytest.param(10_000, marks=slow)])
def test_memory_is_flat(files, spawn, model, count):
    many(files, "few", 100)
    many(files, "many", count)
    few, more = (
        peak_megabytes(
            spawn("segment", model, name, "-o", f"{name}-out", "--areas", before=AT_EXIT)
        )
        for name in ("few", "many")
    )
    assert len(files.rows("many-out/areas.csv")) == count
    # For the table of the whole folder, each image has two lines of the ledger in memory.
    assert more - few < 4 + count / 750


@pytest.mark.parametrize(("room", "together"), [(0.5, 1), (2, 2)])
def test_large_images_wait_for_each_other(cli, files, model, monkeypatch, room, together):
    decoded, counts, lock = set(), [], threading.Lock()

    def render(*arguments, real=images.render):
        with lock:
            decoded.add(threading.get_ident())
        time.sleep(0.1)
        with lock:
            counts.append(len(decoded))
            decoded.remove(threading.get_ident())
        return real(*arguments)

    files.photos(*(f"in/{number}.jpg" for number in range(4)))
    monkeypatch.setattr(images, "render", render)
    monkeypatch.setattr(images, "PIXELS_IN_FLIGHT", room * 48 * 64)
    assert cli("segment", model, "in", "-o", "out", "--jobs", 4).code == 0
    assert max(counts) == together


@slow
@pytest.mark.parametrize("preset", ["fast", "ilc", "scenes"])
def test_images_of_100_megapixels_fit_in_2_gb(files, spawn, tiny_original, preset):
    # With the preset's own sizes, since memory goes by the finest grid.
    usual = config_from_dict({"preset": preset, "data": {"layout": "folders"}}).features
    native = (
        {} if preset == "scenes" else {"features": {"working_size": None, "sizes": usual.sizes}}
    )
    ilcseg.train(tiny_original / f"{preset}.yaml", overrides=native).save("model.h5")
    Path("in").mkdir()
    cv2.imwrite("in/a.jpg", cv2.resize(files.picture(size=(400, 400)), (10_000, 10_000)))
    os.link("in/a.jpg", "in/b.jpg")
    options = ("--jobs", 2, "--areas", "--overlays", "--probabilities")
    options += ("--scale", "fit" if preset == "scenes" else "native")
    peak = peak_megabytes(spawn("segment", "model.h5", "in", "-o", "out", *options, before=AT_EXIT))
    assert files.mask("out/b.png").shape == (10_000, 10_000)
    for name in "ab":
        Path(f"out/{name}.probabilities.h5").unlink()
    print(f"{preset}: {peak:.0f} MB")
    assert peak < 2e9 / 2**20
