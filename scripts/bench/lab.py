"""Sections on the laboratory sets: lab/<set>/{train,test}/{images,masks} in the data's folder."""

import io
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import ilcseg
from bench.peer import PEERS, mean_iou, peer_class
from bench.results import Ratio, ratio_table, side_by_side
from bench.scribbles import short_strokes
from bench.setup import Setup
from ilcseg.arrays import VOID, Array
from ilcseg.cli import main
from ilcseg.config.data import DataConfig, Label
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.evaluation.table import Table
from ilcseg.runtime.executor import Executor

CLASSES = {"drive": 2, "membranes": 2, "superalloy": 3, "dubai": 5}
_UNLABELLED = 255


class Trained(NamedTuple):
    #: From an image to its pixels' values, as the masks have them.
    label: Callable[[Array], Array]
    #: CPU time, without and with `init`.
    seconds: float
    seconds_with_init: float


def lab(setup: Setup) -> Iterator[str]:
    rows = []
    for name in CLASSES:
        whole = open_set(setup.data, name)
        for contestant in setup.contestants:
            trials = []
            for seed in (*range(setup.draws), None):
                dataset = whole if seed is None else scribbled(whole, seed)
                trained = train(contestant, dataset, setup.scratch, setup.executor.jobs)
                trials.append((mean_iou(trained.label, whole, setup.executor), trained.seconds))
            *draws, masks = trials
            ious, seconds = np.reshape(draws, (-1, 2)).T
            spread = f"{ious.mean():.1f} ({ious.min():.1f} to {ious.max():.1f})" if draws else ""
            typical = f"{np.median(seconds):.1f}" if draws else ""
            rows.append([name, contestant, *(f"{value:.1f}" for value in masks), spread, typical])
    header = ["set", "method", "masks", "CPU seconds", "scribbles", "CPU seconds"]
    note = (
        f"Presets go through `init --ignore {_UNLABELLED} --holdout 0`, and the seconds are the "
        f"training's. Scribbles are ten short strokes of each class on two images, drawn "
        f"{setup.draws} times. Scores are on the whole test split."
    )
    yield Table(header, rows, names=2).markdown("Mean IoU on the laboratory sets", [note])


def unet(setup: Setup) -> Iterator[str]:
    drive = open_set(setup.data, "drive")
    train("fast", scribbled(drive, 0), setup.scratch, 1)  # Loads the compiled code.
    theirs, ours = (train(name, drive, setup.scratch, 1) for name in ("unet", "fast"))
    images = [sample.image() for sample in drive.samples(drive.test[: setup.image_count])]
    times = side_by_side({"unet": theirs.label, "fast": ours.label}, images)
    ious = (mean_iou(each.label, drive, setup.executor) for each in (theirs, ours))
    yield ratio_table(
        "The fast preset against the small U-Net on drive, on one thread",
        [
            Ratio("U-Net / fast, an image", *times.values(), "ms", 10, 20),
            Ratio("U-Net / fast, training in CPU time", theirs.seconds, ours.seconds, "s", 1.5, 3),
        ],
        "Their mean IoUs are {:.1f} and {:.1f}.".format(*ious),
        f"With `init`, fast takes {ours.seconds_with_init:.1f} s.",
    )


def open_set(data: Path, name: str) -> Dataset:
    config = DataConfig(
        layout="folders",
        root=data / "lab" / name,
        images=Path("train/images"),
        masks=Path("train/masks"),
        test_images=Path("test/images"),
        test_masks=Path("test/masks"),
        labels=tuple(Label(name=f"class {k}") for k in range(CLASSES[name])),
        ignore=(_UNLABELLED,),
    )
    return open_dataset(config)


def scribbled(whole: Dataset, seed: int) -> Dataset:
    pairs = sorted(whole.train, key=lambda pair: pair.name)
    strokes = dict(zip(pairs, short_strokes(map(whole.read_labels, pairs), seed), strict=False))
    return replace(whole, train=tuple(strokes), read_labels=strokes.__getitem__)


def train(contestant: str, dataset: Dataset, scratch: Path, jobs: int) -> Trained:
    """A peer, or a preset as a user would train it."""
    if contestant in PEERS:
        kind = peer_class(contestant)
        with Executor(jobs) as executor:
            start = time.process_time()
            peer = kind(dataset, executor)
            seconds = time.process_time() - start
        return Trained(lambda rgb: peer.segment(rgb).labels, seconds, seconds)
    folder = write_set(dataset, scratch)
    start = time.process_time()
    config = initialised(folder, contestant, jobs)
    middle = time.process_time()
    model = ilcseg.train(config, jobs=jobs)
    end, values = time.process_time(), model.legend.values
    # Some of dubai's images are larger than the two that have scribbles.
    scale = None if model.config.working_size else "native"

    def label(rgb: Array) -> Array:
        labels = model.segment(rgb, scale=scale).labels
        return labels if values[-1] == len(values) - 1 else np.take(values, labels)

    return Trained(label, end - middle, end - start)


def write_set(dataset: Dataset, scratch: Path) -> Path:
    """A new folder with the training split's images/ and masks/."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for part in ("images", "masks"):
        (folder / part).mkdir()
    for pair in dataset.train:
        shutil.copy(pair.image, folder / "images")
        labels = dataset.read_labels(pair)
        mask = np.where(labels == VOID, _UNLABELLED, labels).astype(np.uint8)
        Image.fromarray(mask).save(folder / "masks" / f"{pair.image.stem}.png")
    return folder


def initialised(folder: Path, preset: str, jobs: int) -> Path:
    config = folder / "config.yaml"
    options = "--preset", preset, "--ignore", _UNLABELLED, "--holdout", 0, "--jobs", jobs
    command = "init", folder / "images", folder / "masks", "-o", config, *options
    try:
        with redirect_stdout(io.StringIO()):
            main(list(map(str, command)))
    except SystemExit as ending:
        if ending.code:
            raise
    return config
