"""Thirteen bands of 16 bits against RGB, on the same scenes."""

from collections.abc import Iterator

import cv2
import numpy as np

import ilcseg
from bench.results import Ratio, ratio_table, side_by_side
from bench.setup import Setup
from ilcseg.arrays import Array

_SIDE = 1024
_SHORT_TRAINING = {"features.working_size": None, "features.augment": 5, "detail.steps": 50}


def _scene(seed: int, side: int) -> tuple[Array, Array]:
    """Patches of three classes, each with its own spectrum, under noise."""
    random = np.random.default_rng(seed)
    fields = random.normal(size=(side // 32, side // 32, 3)).astype(np.float32)
    labels = cv2.resize(fields, (side, side), interpolation=cv2.INTER_CUBIC).argmax(axis=2)
    spectra = np.random.default_rng(0).uniform(1500, 2500, (3, 13))
    values = spectra[labels] + random.normal(0, 300, (side, side, 13))
    return values.clip(0).astype(np.uint16), labels.astype(np.uint8)


def _rgb(values: Array) -> Array:
    return (values[..., :3] >> 4).clip(0, 255).astype(np.uint8)


def bands(setup: Setup) -> Iterator[str]:
    scenes, masks = zip(*(_scene(seed, 384) for seed in range(1, 5)), strict=True)
    many = ilcseg.fit(scenes, masks, overrides=_SHORT_TRAINING)
    three = ilcseg.fit(list(map(_rgb, scenes)), masks, overrides=_SHORT_TRAINING)
    images = [_scene(seed, _SIDE)[0] for seed in range(5, 11)]
    photos = {id(image): _rgb(image) for image in images}
    contestants = {
        "13": lambda image: many.segment(image, scale="native"),
        "3": lambda image: three.segment(photos[id(image)], scale="native"),
    }
    times = (ms * 1e6 / _SIDE**2 for ms in side_by_side(contestants, images).values())
    ratio = Ratio("13 bands of 16 bits / RGB", *times, "ns", 2, at_most=True)
    yield ratio_table(f"Time for each pixel of {_SIDE}×{_SIDE}, at native scale", [ratio])
