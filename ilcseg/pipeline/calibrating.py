"""Calibrates a model's areas, on a trial model's predictions for images that it did not learn.

No step of the trial may have seen those images' labels: even a codebook learns them by heart.

The bias that the trial shows is partly the luck of those images, and partly the trial's own. So
the factors are a Bayesian estimate, which weighs that bias against what models usually need.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.errors import InputError
from ilcseg.evaluation.metrics import mean
from ilcseg.methods.areas import POWER, Calibration, divide, held_out, thinned
from ilcseg.methods.protocol import Config, Job, Made, Predictor
from ilcseg.samples import Sample

# Under this share of an image, labels are strokes, whose areas say nothing of the classes'.
_LEAST_LABELLED = 0.1
_MOST_KEPT, _PIXELS = 1000, 100_000
# The rarer a class, the more of it is missed: its factor is usually about frequency ** -_SLOPE.
_SLOPE, _RAREST = 0.15, 0.002
# The spread of that slope among models, and of a factor's logarithm around the line.
_SLOPE_SPREAD, _OWN_SPREAD = 0.1, 0.05
# The usual error for an image, as a share of the class's area.
_IMAGE_SPREAD = 0.4
# How far two models' biases differ, as a share of their error for an image.
_MODEL_SPREAD = 0.2
# Some models need far wider spreads, such as naive Bayes, which is far too sure.
_WIDENINGS = 2.0 ** np.arange(16)
_ROUNDS, _LONGEST_STEP, _NUDGE = 20, 0.7, 0.03


class Probes(NamedTuple):
    """Labelled pixels spread over an image. They lie in few rows, which are quick to ask for."""

    rows: Array
    #: (rows, pixels in each)
    columns: Array
    #: (K,) each class's true share of them; NaN where the labels can't judge it.
    shares: Array


class Seen(NamedTuple):
    """A held-out image's probes."""

    #: (pixels, K) before any balancing.
    probabilities: Array
    shares: Array


def calibrate(job: Job[Config], made: Made, trusted: Array) -> Arrays:
    """The arrays of a `Calibration`, or none if the labels allow none.

    Only samples that `trusted` marks are held out. The others have a teacher's labels.
    """
    held = np.flatnonzero(trusted)[held_out(int(trusted.sum()))]
    if not job.config.data.calibrate_areas or not len(held):
        return {}
    samples, shared = [job.samples[i] for i in held], (len(job.classes), _PIXELS // len(held))
    found = job.executor.map(_probe, samples, shared, memory=job.memory)
    probed = [(sample, probes) for sample, probes in zip(samples, found, strict=True) if probes]
    if not probed:
        return {}
    kept = thinned(np.setdiff1d(np.arange(len(job.samples)), held), _MOST_KEPT)
    try:
        predictor = job.config.trial(job, made, kept.tolist())
    except InputError:  # What is left lacks something that the method needs.
        return {}
    seen = job.executor.map(_see, probed, predictor, "calibrating", job.memory)
    return fit_calibration(list(seen)).arrays()


def fit_calibration(seen: Sequence[Seen]) -> Calibration:
    truth = np.array([image.shares for image in seen])
    judged = (truth > 0).any(axis=0)
    pooled = [image.probabilities.mean(axis=0) for image in seen]
    rarity = -np.log(np.maximum(np.mean(pooled, axis=0, dtype=float), _RAREST))
    rarity -= rarity.mean()
    usual = _SLOPE * rarity
    spread = _SLOPE_SPREAD**2 * np.outer(rarity, rarity) + _OWN_SPREAD**2 * np.eye(len(usual))

    def excess(logs: Array) -> Array:
        """(images, judged classes)"""
        found = [divide(own, np.exp(logs), POWER, None) / len(own) for own, _ in seen]
        return np.asarray(np.subtract(found, truth)[:, judged])

    logs = usual
    for _round in range(_ROUNDS):  # Gauss and Newton's method
        bias = mean(errors := excess(logs), axis=0)
        nudged = [mean(excess(logs + nudge), axis=0) for nudge in _NUDGE * np.eye(len(logs))]
        slopes = (np.array(nudged) - bias).T / _NUDGE
        noise = _variances(errors, mean(truth[:, judged], axis=0))
        step = usual + _departure(slopes @ (logs - usual) - bias, slopes, noise, spread) - logs
        length = np.abs(step).max()
        logs = logs + step / max(1, length / _LONGEST_STEP)
        if length < _NUDGE:
            break
    stored = np.full(len(logs), np.nan)
    stored[judged] = mean(np.abs(excess(logs)), axis=0)
    return Calibration(np.exp(logs), stored, len(seen))


def _variances(errors: Array, shares: Array) -> Array:
    """Of each class's bias. Two more images of the usual error steady those of a small set."""
    images, size = np.isfinite(errors).sum(axis=0), shares * (1 - shares) + 1e-4
    squares = np.nansum((errors - mean(errors, axis=0)) ** 2, axis=0)
    of_one = (squares + 2 * (_IMAGE_SPREAD * size) ** 2) / (images + 1)
    return np.asarray(of_one * (1 / images + _MODEL_SPREAD**2))


def _departure(wanted: Array, slopes: Array, noise: Array, spread: Array) -> Array:
    """The likeliest x of that covariance, given that `slopes @ x` is `wanted` but for noise.

    The covariance widens as far as `wanted` calls for, so that a plain bias is never ignored.
    """
    covariances = _WIDENINGS[:, None, None] * (slopes @ spread @ slopes.T) + np.diag(noise)
    weights = np.linalg.solve(covariances, wanted[:, None])[..., 0]
    surprises = weights @ wanted + np.linalg.slogdet(covariances)[1]
    best = np.argmin(surprises + np.log(_WIDENINGS) / 2)  # Of two alike, the narrower.
    return np.asarray(_WIDENINGS[best] * spread @ slopes.T @ weights[best])


def _probe(shared: tuple[int, int], sample: Sample) -> Probes | None:
    (classes, pixels), truth, rng = shared, sample.labels(), np.random.default_rng(0)
    known, side = truth != VOID, math.isqrt(pixels)
    ends = np.cumsum(np.count_nonzero(known, axis=1))
    if ends[-1] < _LEAST_LABELLED * truth.size:
        return None

    def spaced(count: int) -> Array:
        return np.asarray((np.arange(side) * count + rng.integers(count, size=side)) // side)

    rows = np.searchsorted(ends, spaced(ends[-1]), "right")
    columns = np.array([own[spaced(len(own))] for own in map(np.flatnonzero, known[rows])])
    shares = np.bincount(truth[rows[:, None], columns].ravel(), minlength=classes) / side**2
    if sample.marks is not None:
        shares[np.arange(classes) != sample.marks] = np.nan
    return Probes(rows, columns, shares)


def _see(predictor: Predictor, probed: tuple[Sample, Probes]) -> Seen:
    sample, (rows, columns, shares) = probed
    result = predictor.predict(sample.image())
    lines = zip(rows.tolist(), columns, strict=True)
    found = np.concatenate([result.probability_rows(y, y + 1)[0, xs] for y, xs in lines])
    found /= result.gains
    return Seen(found / found.sum(axis=1, keepdims=True), shares)
