"""The weights of the words and the head's layers, fitted together, then the pixel step."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.methods.areas import thinned
from ilcseg.methods.detail.training import train_detail
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.fast.head import JointHead
from ilcseg.methods.fast.predictor import FastPredictor
from ilcseg.methods.fast.softmax import SoftmaxLoss
from ilcseg.methods.protocol import Job, Made, Predictor
from ilcseg.methods.words.training.problem import Problem, narrow
from ilcseg.methods.words.training.ragged import unpack

_FEW_IMAGES, _MOST_CUT = 10, 0.5
# A trial learns from one view in so many, but from no fewer than these.
_TRIAL_CUT, _TRIAL_VIEWS = 8, 100


def train(job: Job[FastConfig], made: Made) -> Arrays:
    arrays = _train_words(job, made, np.arange(len(made["extract"]["views"])), "training")
    if not job.config.detail.enabled:
        return arrays
    words = FastPredictor(job.config, job.classes, arrays)
    return arrays | train_detail(job, job.config.detail, lambda _, picture: words.coarse(picture))


def trial(job: Job[FastConfig], made: Made, kept: Sequence[int]) -> Predictor:
    """The weights learn again, from a few views of each kept image.

    The codebook has not seen the others, and the pixel step is too small to learn them by heart.
    """
    views = np.flatnonzero(np.isin(made["extract"]["views"][:, 0], kept))
    fewer = thinned(views, max(len(kept), len(views) // _TRIAL_CUT, _TRIAL_VIEWS))
    return job.config.predictor(
        job.classes, made["train"] | _train_words(job, made, fewer, "trial")
    )


def _train_words(job: Job[FastConfig], made: Made, views: Array, label: str) -> Arrays:
    problem, rng = Problem(job, made), np.random.default_rng([job.config.seed, 0])
    loss = _joint_loss(job, problem, made["codebook"], rng)
    weights = problem.descent(label).fit(problem.windows, problem.words, views, loss, rng)
    return problem.kept | narrow(weights) | under("layers", loss.layers)


def _joint_loss(
    job: Job[FastConfig], problem: Problem[FastConfig], coded: Arrays, rng: np.random.Generator
) -> SoftmaxLoss:
    finest = [grids[0] for grids in problem.labels]
    cells = [colours for (colours,) in unpack(group(coded, "cells"), 1)]
    # The coarse sizes learn a few images by heart, so some views must do without them.
    sizes, chance = len(problem.windows), min(_MOST_CUT, _FEW_IMAGES / len(job.samples))
    fewer = rng.integers(1, max(sizes, 2), len(cells))
    sizes_seen = np.where(rng.random(len(cells)) < chance, fewer, sizes)
    head = JointHead(job.config, problem.classes)
    return SoftmaxLoss(head, problem.classes, finest, problem.marks, cells, sizes_seen, rng)
