"""The weights of the words and the head's layers, fitted together, then the pixel step."""

import numpy as np

from ilcseg.arrays import Arrays, group, under
from ilcseg.methods.detail.training import train_detail
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.fast.head import JointHead
from ilcseg.methods.fast.predictor import FastPredictor
from ilcseg.methods.fast.softmax import SoftmaxLoss
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.training.problem import Problem, narrow
from ilcseg.methods.words.training.ragged import unpack

_FEW_IMAGES, _MOST_CUT = 10, 0.5


def train(job: Job[FastConfig], made: Made) -> Arrays:
    arrays = _train_words(job, made)
    if not job.config.detail.enabled:
        return arrays
    words = FastPredictor(job.config, job.classes, arrays)
    return arrays | train_detail(job, job.config.detail, lambda _, picture: words.coarse(picture))


def _train_words(job: Job[FastConfig], made: Made) -> Arrays:
    problem = Problem(job, made)
    views, rng = np.arange(len(problem.words)), np.random.default_rng([job.config.seed, 0])
    loss = _joint_loss(job, problem, made["codebook"], rng)
    weights = problem.descent("training").fit(problem.windows, problem.words, views, loss, rng)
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
