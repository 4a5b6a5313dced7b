"""The weights of the words: a linear classifier, which is also a cascade's first level."""

from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.classifiers.descent import Descent
from ilcseg.classifiers.joint import JointHead
from ilcseg.classifiers.one_vs_rest import OneVsRestLoss, target_table
from ilcseg.classifiers.softmax import SoftmaxLoss
from ilcseg.config.dense import DenseConfig
from ilcseg.predictors.dense.vocabulary import Vocabulary
from ilcseg.simd import padded
from ilcseg.training.dense.ragged import unpack
from ilcseg.training.protocol import Job

#: For each view and size, (rows, columns, outputs): +1 positive, −1 negative, 0 left out.
Targets = list[list[Array]]

_FEW_IMAGES, _MOST_CUT = 10, 0.5


def train(job: Job[DenseConfig], extracted: Arrays, coded: Arrays) -> Arrays:
    problem = Problem(job, extracted, coded)
    classes, views = problem.classes, np.arange(len(problem.words))
    rng = np.random.default_rng([job.config.seed, 0])
    arrays = under("codebook", group(coded, "codebook")) | {"frequencies": extracted["frequencies"]}
    if job.config.classifier.loss == "joint":
        loss = _joint_loss(job, problem, coded, rng)
        weights = problem.descent("training").fit(problem.windows, problem.words, views, loss, rng)
        return arrays | narrow(weights) | under("layers", loss.layers)
    weights, biases = problem.fit(problem.targets(np.arange(classes)), views, rng, "training")
    return arrays | {
        **narrow(weights[..., :classes]),
        "biases": biases[:classes],
        "owners": np.arange(classes),
        "thresholds": np.full(classes, -np.inf, np.float32),
    }


class Problem:
    """The training views' word maps and labels."""

    def __init__(self, job: Job[DenseConfig], extracted: Arrays, coded: Arrays) -> None:
        sizes = len(job.config.features.sizes)
        self._job, self.classes = job, len(job.dataset.legend.names)
        self.windows = Vocabulary(job.config, coded).windows
        self.words = unpack(group(coded, "words"), sizes)
        self.labels = unpack(group(extracted, "labels"), sizes)
        #: Each view's image, and the class that its mask marks.
        self.images = extracted["views"][:, 0]
        self.marks = [job.dataset.train[image].marks for image in self.images]

    def targets(self, owners: Array) -> Targets:
        """With one output for each of these classes."""
        tables = {
            marks: keep_outputs(target_table(self.classes, marks), owners)
            for marks in set(self.marks)
        }

        def of_view(view: int) -> list[Array]:
            return [tables[self.marks[view]].take(grid, axis=0) for grid in self.labels[view]]

        return self._job.executor.threads(of_view, range(len(self.labels)))

    def descent(self, label: str) -> Descent:
        executor = self._job.executor
        progress = partial(executor.progress, label=label)
        return Descent(self._job.config.classifier, executor.threads, executor.jobs, progress)

    def fit(
        self, targets: Targets, views: Array, rng: np.random.Generator, label: str
    ) -> tuple[Array, Array]:
        """Each output against the rest, on some of the views: the weights and the biases."""
        settings = self._job.config.classifier
        if settings.solver == "liblinear":
            from ilcseg.classifiers.sampled import fit_sampled

            words, chosen = [self.words[v] for v in views], [targets[v] for v in views]
            progress = partial(self._job.executor.progress, label=label)
            return fit_sampled(self.windows, words, chosen, settings, rng, progress)
        loss = OneVsRestLoss(targets, views, settings.positive_weight)
        return self.descent(label).fit(self.windows, self.words, views, loss, rng), loss.biases


def _joint_loss(
    job: Job[DenseConfig], problem: Problem, coded: Arrays, rng: np.random.Generator
) -> SoftmaxLoss:
    finest = [grids[0] for grids in problem.labels]
    cells = [colours for (colours,) in unpack(group(coded, "cells"), 1)]
    # The coarse sizes learn a few images by heart, so some views must do without them.
    sizes, chance = len(problem.windows), min(_MOST_CUT, _FEW_IMAGES / len(job.dataset.train))
    fewer = rng.integers(1, max(sizes, 2), len(cells))
    sizes_seen = np.where(rng.random(len(cells)) < chance, fewer, sizes)
    head = JointHead(job.config, problem.classes)
    return SoftmaxLoss(head, problem.classes, finest, problem.marks, cells, sizes_seen, rng)


def keep_outputs(values: Array, outputs: Array) -> Array:
    """Some of the last axis, padded with zeros."""
    kept = np.zeros((*values.shape[:-1], padded(len(outputs))), values.dtype)
    kept[..., : len(outputs)] = values[..., outputs]
    return kept


def narrow(weights: Array) -> Arrays:
    """16-bit weights, which halve the memory that segmenting reads, and each output's scale."""
    scale = np.float32(max(weights.max(), -weights.min(), 1e-9) / np.iinfo(np.int16).max)
    scaled = weights / scale
    return {
        "weights": np.rint(scaled, out=scaled).astype(np.int16),
        "scales": np.full(weights.shape[2], scale),
    }
