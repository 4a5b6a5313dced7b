"""Sections that time segmenting from Python, from an image array to its labels."""

import time
from collections.abc import Iterator
from statistics import median

import cv2

from bench.forest import Forest
from bench.probe import Probe
from bench.results import Ratio, ratio_table, side_by_side
from bench.setup import PAPER, PEER_IMAGES, VGA, Setup, spread_subset
from ilcseg.arrays import Array
from ilcseg.datasets import open_dataset
from ilcseg.evaluation.table import Table
from ilcseg.methods import with_values
from ilcseg.methods.words.config import WordsConfig
from ilcseg.model import Model
from ilcseg.papers.costs import TIMED_ROWS, train_row
from ilcseg.papers.grid import map_rows, row_workspace
from ilcseg.papers.timing import step_milliseconds
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor

QVGA = (320, 240)
TWELVE_MEGAPIXELS = (4000, 3000)
_SIZES = (QVGA, VGA, (1920, 1080), TWELVE_MEGAPIXELS)


def probe(setup: Setup) -> Iterator[str]:
    ratios = []
    for name in setup.models:
        model = setup.model(name)
        if model.config.preset != "fast":
            continue
        dataset = spread_subset(open_dataset(setup.config(name).data), PEER_IMAGES)
        peer = Probe(dataset, setup.executor, working_size=model.config.working_size)
        contestants = {"probe": peer.segment, name: model.segment}
        for size in (VGA, QVGA):
            times = side_by_side(contestants, setup.images(size))
            label = f"probe / {name} ({_scale(model)}), {_named(size)}"
            ratios.append(Ratio(label, times["probe"], times[name], "ms", 10, 20))
    note = "Both work at the model's working size, and give labels at the image's."
    yield ratio_table("The fast preset against the ResNet-18 probe, on one thread", ratios, note)


def forest(setup: Setup) -> Iterator[str]:
    peer = Forest(spread_subset(setup.dataset("graz02"), PEER_IMAGES), setup.executor)
    contestants = {"forest": peer.segment, PAPER: setup.model(PAPER).segment}
    times = side_by_side(contestants, setup.images())
    ratio = Ratio(f"forest / {PAPER}, {_named(VGA)}", times["forest"], times[PAPER], "ms", 20, 40)
    yield ratio_table("The paper's scheme against the scikit-image forest, on one thread", [ratio])


def quantize(setup: Setup) -> Iterator[str]:
    config = setup.config(PAPER)
    assert isinstance(config, WordsConfig)
    base = Workspace(config, setup.work / PAPER, setup.executor)
    map_rows(train_row, base, TIMED_ROWS, None)
    # A SIFT descriptor is six times as wide as its keypoint's size.
    keypoints = [
        cv2.KeyPoint(x + step // 2, y + step // 2, size / 6, 0)
        for size, step in zip(config.features.sizes, config.features.steps, strict=True)
        for y in range(0, VGA[1], step)
        for x in range(0, VGA[0], step)
    ]
    sift = cv2.SIFT.create()

    def dense_sift(rgb: Array) -> object:
        return sift.compute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), keypoints)

    images, ratios = setup.images(), []
    for row in TIMED_ROWS:
        model = row_workspace(config, base.folder, row, setup.executor).model()
        theirs = side_by_side({"sift": dense_sift}, images[:3])["sift"]
        ours = step_milliseconds(model, images)["words"]
        label = f"SIFT / {row.descriptor.upper()} with {row.codebook.upper()}"
        ratios.append(Ratio(label, theirs, ours, "ms", 20, 50))
    yield ratio_table(
        f"Extracting and quantizing against OpenCV's dense SIFT, {_named(VGA)}, on one thread",
        ratios,
        f"Both describe the same {len(keypoints)} squares. SIFT's time includes no quantizing.",
    )


def sizes(setup: Setup) -> Iterator[str]:
    images = {size: setup.images(size) for size in _SIZES}
    rows = []
    for name in setup.models:
        model = setup.model(name)
        one = (side_by_side({name: model.segment}, images[size])[name] for size in _SIZES)
        two = (_two_thread_milliseconds(model, images[size]) for size in _SIZES)
        facts = [name, _scale(model), str(len(model.classes))]
        rows.append([*facts, "1", *(f"{ms:.1f}" for ms in one)])
        rows.append([*facts, "2", *(f"{ms:.1f}" for ms in two)])
    header = ["model", "scale", "classes", "threads", *map(_named, _SIZES)]
    note = "Two threads share one model and take an image each; theirs is the time over the count."
    yield Table(header, rows, names=2).markdown("Milliseconds an image", [note])


def _two_thread_milliseconds(model: Model, images: list[Array]) -> float:
    with Executor(2) as executor:
        start = time.perf_counter()
        executor.threads(lambda rgb: model.segment(rgb).labels.shape, images)
        return 1000 * (time.perf_counter() - start) / len(images)


def scale(setup: Setup) -> Iterator[str]:
    large, small, ratios = setup.images(TWELVE_MEGAPIXELS), setup.images(), []
    for name, model in _dense_models(setup):
        config = with_values(model.config, {"features.working_size": None})
        native = model.changed(config)
        _nanoseconds(native, small[:1])  # Loads the compiled code.
        # In turns, so that a busy spell slows both alike.
        turns = [(_nanoseconds(native, [rgb]), _nanoseconds(native, small)) for rgb in large * 3]
        first, second = map(median, zip(*turns, strict=True))
        label = f"{name}: 12 megapixels / {_named(VGA)}"
        ratios.append(Ratio(label, first, second, "ns", 1.3, 1, at_most=True))
    yield ratio_table("Time for each pixel, at native scale", ratios)


def _nanoseconds(model: Model, images: list[Array]) -> float:
    """For each pixel."""
    start = time.perf_counter()
    pixels = sum(model.segment(rgb).labels.size for rgb in images)
    return 1e9 * (time.perf_counter() - start) / pixels


def steps(setup: Setup) -> Iterator[str]:
    rows = []
    for name, model in _dense_models(setup):
        times = step_milliseconds(model, setup.images())
        total = sum(times.values())
        rows.append([name, *(f"{t:.1f} ({t / total:.0%})" for t in times.values()), f"{total:.1f}"])
    note = "For the scenes preset, run scripts/scenes_overhead.py."
    title = f"Each step's milliseconds and share, {_named(VGA)}, on one thread"
    yield Table(["model", *times, "all"], rows).markdown(title, [note]) if rows else note


def _dense_models(setup: Setup) -> Iterator[tuple[str, Model]]:
    for name in setup.models:
        if isinstance(setup.config(name), WordsConfig):
            yield name, setup.model(name)


def _named(size: tuple[int, int]) -> str:
    return f"{size[0]}×{size[1]}"


def _scale(model: Model) -> str:
    side = model.config.features.working_size
    return f"working size {side}" if side else "native scale"
