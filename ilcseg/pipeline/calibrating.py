"""Calibrates a model's areas, on a trial model's predictions for images that it did not learn.

No step of the trial may have seen those images: even a codebook learns its images by heart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.errors import InputError
from ilcseg.evaluation.metrics import mean, ratio
from ilcseg.methods.areas import Calibration, bands, divide, held_out, thinned
from ilcseg.methods.protocol import Config, Job, Made, Predictor
from ilcseg.samples import Sample

# Under this share of an image, labels are strokes, whose areas say nothing of the classes'.
_LEAST_LABELLED = 0.1
_MOST_KEPT, _PIXELS = 1000, 100_000
# A class's own factor counts for half once this many held-out images have the class.
_TRUSTED = 10
# Nothing is corrected until some class's bias is this many standard errors.
_CAUTION = 3.0
_ROUNDS, _STEP = 25, 0.35


class Seen(NamedTuple):
    """Some labelled pixels of a held-out image."""

    #: (pixels, K) before any balancing.
    probabilities: Array
    #: (K,) each class's true share of those pixels; NaN where the labels can't judge it.
    shares: Array


def calibrate(job: Job[Config], made: Made, trusted: Array) -> Arrays:
    """The arrays of a `Calibration`, or none if the labels allow none.

    Only samples that `trusted` marks are held out. The others have a teacher's labels.
    """
    if not job.config.data.calibrate_areas:
        return {}
    classes = len(job.classes)
    counts = np.array(list(job.executor.map(_count, job.samples, classes, memory=job.memory)))
    dense = np.flatnonzero(trusted & (counts.sum(axis=1) >= _LEAST_LABELLED))
    if not len(held := dense[held_out(len(dense))]):
        return {}
    kept = thinned(np.setdiff1d(np.arange(len(counts)), held), _MOST_KEPT)
    try:
        predictor = job.config.trial(job, made, kept.tolist())
    except InputError:  # What is left lacks something that the method needs.
        return {}
    shared = (predictor, classes, _PIXELS // len(held))
    samples = [job.samples[index] for index in held]
    seen = list(job.executor.map(_see, samples, shared, "calibrating", job.memory))
    return fit_calibration(seen, counts[kept].mean(axis=0)).arrays()


def fit_calibration(seen: Sequence[Seen], learned: Array) -> Calibration:
    """`learned` is each class's share of the trial's training images."""
    truth = np.array([image.shares for image in seen])
    logs = _steadied(_matching(seen, truth, learned), truth, learned)
    factors = np.exp(logs * _evidence(_estimates(seen, np.ones(len(logs))) - truth))
    errors = mean(np.abs(_estimates(seen, factors) - truth), axis=0)
    errors[~(truth > 0).any(axis=0)] = np.nan
    return Calibration(factors, errors, len(seen))


def _matching(seen: Sequence[Seen], truth: Array, learned: Array) -> Array:
    """The logarithms of the factors that make each class's mean estimate its true share."""
    wanted, logs = mean(truth, axis=0), np.zeros(len(learned))
    free = (wanted > 0) & (learned > 0)
    for _round in range(_ROUNDS):
        found = mean(np.where(np.isnan(truth), np.nan, _estimates(seen, np.exp(logs))), 0)
        logs[free] += _STEP * np.clip(np.log(wanted[free] / (found[free] + 1e-12)), -1, 1)
    return logs


def _steadied(logs: Array, truth: Array, learned: Array) -> Array:
    """Classes that few images have lean on the trend of all: the rarer, the more is missed."""
    shares = np.nan_to_num(truth) * (learned > 0)
    images = shares.sum(axis=0) ** 2 / np.maximum((shares**2).sum(axis=0), 1e-30)
    if np.count_nonzero(images) < 3 or np.isnan(truth).any():
        return logs
    trust = images / (images + _TRUSTED)
    rarity = np.log(np.where(learned > 0, learned, learned[learned > 0].min()))
    terms = np.c_[np.ones(len(logs)), rarity - np.average(rarity, weights=trust)]
    # The ridge keeps the slope flat where all classes are about as common.
    line = np.linalg.solve(terms.T * trust @ terms + np.diag([0, 0.1]), terms.T @ (trust * logs))
    return np.asarray(trust * logs + (1 - trust) * (terms @ line))


def _evidence(excess: Array) -> float:
    """How much of the correction to make, from 0 to 1, by Stein's rule.

    A bias that hardly stands out from the luck of the images is as likely the trial's alone.
    """
    bias, images = mean(excess, axis=0), np.isfinite(excess).sum(axis=0)
    squares = ratio(bias**2 * (images - 1), mean((excess - bias) ** 2, axis=0) + 1e-12)
    return 1 - _CAUTION**2 / float(np.nanmax([*squares, _CAUTION**2]))


def _estimates(seen: Sequence[Seen], factors: Array) -> Array:
    return np.array([divide(p, factors) / len(p) for p, _ in seen])


def _count(classes: int, sample: Sample) -> Array:
    labels = sample.labels()
    return np.bincount(labels[labels != VOID], minlength=classes) / labels.size


def _see(shared: tuple[Predictor, int, int], sample: Sample) -> Seen:
    predictor, classes, pixels = shared
    truth, result = sample.labels(), predictor.predict(sample.image())
    labelled = np.flatnonzero(truth != VOID)
    chosen = np.sort(labelled[np.random.default_rng(0).integers(len(labelled), size=pixels)])
    rows, columns = np.divmod(chosen, truth.shape[1])
    parts = []
    for top, bottom in bands(truth.shape, classes):
        inside = slice(*np.searchsorted(rows, (top, bottom)))
        parts.append(result.probability_rows(top, bottom)[rows[inside] - top, columns[inside]])
    shares = np.bincount(truth[rows, columns], minlength=classes) / pixels
    if sample.marks is not None:
        shares[np.arange(classes) != sample.marks] = np.nan
    return Seen((np.concatenate(parts) / result.gains).astype(np.float32), shares)
