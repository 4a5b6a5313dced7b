"""The section that measures 10,000 objects, and ten times as many."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from bench.results import Ratio, ratio_table
from bench.setup import Setup
from ilcseg.arrays import Array
from ilcseg.measuring.objects import find_objects
from ilcseg.measuring.specks import drop_specks

_NAMES = ("background", "cell")
_COUNTS = (100_000, 10_000)
_PITCH, _ACROSS = 24, 100
_ROUNDS = 2


def objects(setup: Setup) -> Iterator[str]:
    def table(labels: Array, split: bool = False) -> object:
        return list(find_objects(labels, _NAMES, split=split).rows())

    steps: dict[str, Callable[[Array], object]] = {
        "--objects": table,
        "--objects --split": partial(table, split=True),
        "--min-size": lambda labels: drop_specks(labels.copy(), _NAMES, 50),
    }
    masks, ratios = [_cells(count) for count in _COUNTS], []
    for name, step in steps.items():
        step(_cells(100))  # Loads the compiled code.
        rounds = [[_seconds(step, labels) for labels in masks] for _ in range(_ROUNDS)]
        seconds = np.min(rounds, axis=0).tolist()
        ratios.append(Ratio(f"{name}: ten times / once", *seconds, "s", 12, at_most=True))
    yield ratio_table("Measuring 100,000 objects and 10,000, from the mask, on one thread", ratios)


def _seconds(step: Callable[[Array], object], labels: Array) -> float:
    start = time.process_time()
    step(labels)
    return time.process_time() - start


def _cells(count: int) -> Array:
    """Discs of many sizes, in rows of a hundred."""
    labels = np.zeros((count // _ACROSS * _PITCH, _ACROSS * _PITCH), np.uint8)
    for index, radius in enumerate(np.random.default_rng(0).integers(2, 11, count).tolist()):
        centre = [place * _PITCH + _PITCH // 2 for place in divmod(index, _ACROSS)[::-1]]
        cv2.circle(labels, centre, radius, (1,), cv2.FILLED)
    return labels
