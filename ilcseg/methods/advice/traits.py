"""What can be told of a set of samples without training on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.imaging.grid import colours
from ilcseg.imaging.resizing import resize, resize_labels, shrunk_shape
from ilcseg.io.legend import is_background
from ilcseg.methods.protocol import Config, Job
from ilcseg.samples import Sample

_MOST_SAMPLES, _MOST_PIXELS = 100, 200e6
_THUMBNAIL, _COARSE = 256, 64
# A trend from top to bottom counts with this correlation, so many standard errors, and images.
_TREND, _SURENESS, _LEAST_IMAGES = 0.1, 4, 4
# The excess of level and upright edges over slanted ones: about 0.25 in photos, and 0.03 under a
# microscope.
_SQUARENESS = 0.12


class _Facts(NamedTuple):
    """Of one sample."""

    longer_side: int
    measured: bool
    #: For VOID and then each class: its pixels, and the length of its outline.
    areas: Array
    outlines: Array
    #: How brightness, blueness, texture and each class go with the height; NaN for absent classes.
    trends: Array
    squareness: float


class Width(NamedTuple):
    """How wide a class's structures are, on average."""

    #: In longer sides of the image.
    share: float
    pixels: float
    name: str

    def at(self, working_size: int | None) -> float:
        """In pixels of the picture at that size."""
        return self.share * working_size if working_size else self.pixels


@dataclass(frozen=True)
class Traits:
    longer_side: int
    #: Whether the channels are bands that measure something, rather than a photo's grey or colours.
    measured: bool
    #: Whether the labels are strokes, whose width is the brush's and says nothing of the objects'.
    scribbled: bool
    #: The labelled pixels of all the images.
    labelled: float
    #: From the thinnest class up, without the background. Empty for scribbles.
    widths: list[Width]
    #: Whether the images have a top. None where they leave it open.
    top: bool | None

    def width(self, quantile: float) -> Width:
        """One thin class among many must not slow down all the rest, so callers ask for a share."""
        if not self.widths:
            return Width(np.inf, np.inf, "")
        return self.widths[int((len(self.widths) - 1) * quantile)]


def measure_traits(job: Job[Config]) -> Traits:
    pixels = sum(sample.shape[0] * sample.shape[1] for sample in job.samples)
    every = int(np.ceil(max(len(job.samples) / _MOST_SAMPLES, pixels / _MOST_PIXELS)))
    facts = job.executor.threads(
        lambda sample: _facts(sample, len(job.classes)), job.samples[::every], memory=job.memory
    )
    areas, outlines = np.array([f.areas for f in facts]), np.array([f.outlines for f in facts])
    sides = np.array([[f.longer_side] for f in facts])
    unlabelled = (areas[:, 0] / areas.sum(axis=1)).mean()
    # Of the classes' outlines, more lies against unlabelled pixels than against other classes.
    scribbled = bool(unlabelled > 0.5 and 2 * outlines[:, 0].sum() > outlines[:, 1:].sum())
    # A strip's area is its width times half its outline.
    widths = [
        Width(
            float(2 * (areas / sides**2)[:, k].sum() / (outlines / sides)[:, k].sum()),
            float(2 * areas[:, k].sum() / outlines[:, k].sum()),
            name,
        )
        for k, name in enumerate(job.classes, 1)
        if not scribbled and not is_background(name) and outlines[:, k].any()
    ]
    side = median_low(f.longer_side for f in facts)
    return Traits(
        side,
        facts[0].measured,
        scribbled,
        every * areas[:, 1:].sum(),
        sorted(widths),
        _has_top(facts),
    )


def _has_top(facts: Sequence[_Facts]) -> bool | None:
    for trends in np.array([f.trends for f in facts]).T:
        known = trends[~np.isnan(trends)]
        if len(known) >= _LEAST_IMAGES:
            error = known.std(ddof=1) / np.sqrt(len(known))
            if abs(known.mean()) > max(_TREND, _SURENESS * error):
                return True
    square = np.mean([f.squareness for f in facts]) > _SQUARENESS
    return None if square and not facts[0].measured else False


def _facts(sample: Sample, classes: int) -> _Facts:
    picture, labels = sample.image(), sample.labels()
    outlines = np.zeros(classes + 1)
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        differs = first != second
        for side in (first, second):
            # A staircase is on average 4/π times as long as the line that it follows.
            outlines += np.bincount(side[differs] - VOID, minlength=classes + 1) * np.pi / 4
    areas = np.array([np.count_nonzero(labels == k) for k in range(VOID, classes)], float)

    rgb = resize(colours(picture), shrunk_shape(picture.shape, _THUMBNAIL)).astype(np.float32)
    grey, small = rgb.mean(axis=2), resize_labels(labels, rgb.shape[:2])
    looks = grey, rgb[..., 2] - rgb[..., 0], np.abs(cv2.Laplacian(grey, -1))
    trends = [
        _trend(cv2.resize(look, (_COARSE,) * 2, interpolation=cv2.INTER_AREA)) for look in looks
    ]
    trends += [
        _trend(100.0 * (small == k), small != VOID) if (small == k).any() else np.nan
        for k in range(classes)
    ]
    slopes = cv2.Sobel(grey, -1, 1, 0) + 1j * cv2.Sobel(grey, -1, 0, 1)
    strength = np.abs(slopes)
    squareness = (strength * np.cos(4 * np.angle(slopes))).sum() / (strength.sum() + 1)
    return _Facts(
        max(labels.shape), _is_measured(picture), areas, outlines, np.array(trends), squareness
    )


def _is_measured(picture: Array) -> bool:
    """A picture of two bands has its first again in the third channel."""
    first, second, third = (picture[::3, ::3, channel] for channel in range(3))
    return picture.shape[2] > 3 or bool((first == third).all() and (first != second).any())


def _trend(values: Array, where: Array | None = None) -> float:
    """The correlation with the height, damped where the values hardly vary."""
    heights = np.broadcast_to(np.arange(len(values))[:, None], values.shape)
    values, heights = (values, heights) if where is None else (values[where], heights[where])
    together = ((values - values.mean()) * (heights - heights.mean())).mean()
    return float(together / ((values.std() + 2) * (heights.std() + 1)))
