"""The weights of the words: a linear classifier, which is also a cascade's first level."""

from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.methods.ilc.one_vs_rest import OneVsRestLoss
from ilcseg.methods.pixels.targets import target_table
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.training.problem import Problem, narrow
from ilcseg.runtime.simd import padded

#: For each view and size, (rows, columns, outputs): +1 positive, −1 negative, 0 left out.
Targets = list[list[Array]]


def train(job: Job[IlcConfig], made: Made) -> Arrays:
    problem = OneVsRest(job, made)
    classes, views = problem.classes, np.arange(len(problem.words))
    rng = np.random.default_rng([job.config.seed, 0])
    weights, biases = problem.fit(problem.targets(np.arange(classes)), views, rng, "training")
    return problem.kept | {
        **narrow(weights[..., :classes]),
        "biases": biases[:classes],
        "owners": np.arange(classes),
        "thresholds": np.full(classes, -np.inf, np.float32),
    }


class OneVsRest(Problem[IlcConfig]):
    def targets(self, owners: Array) -> Targets:
        """With one output for each of these classes."""
        tables = {
            marks: keep_outputs(target_table(self.classes, marks), owners)
            for marks in set(self.marks)
        }

        def of_view(view: int) -> list[Array]:
            return [tables[self.marks[view]].take(grid, axis=0) for grid in self.labels[view]]

        return self._job.executor.threads(of_view, range(len(self.labels)))

    def fit(
        self, targets: Targets, views: Array, rng: np.random.Generator, label: str
    ) -> tuple[Array, Array]:
        """Each output against the rest, on some of the views: the weights and the biases."""
        settings = self._job.config.classifier
        if settings.solver == "liblinear":
            from ilcseg.methods.ilc.sampled import fit_sampled

            words, chosen = [self.words[v] for v in views], [targets[v] for v in views]
            progress = partial(self._job.executor.progress, label=label)
            return fit_sampled(self.windows, words, chosen, settings, rng, progress)
        loss = OneVsRestLoss(targets, views, settings.positive_weight)
        return self.descent(label).fit(self.windows, self.words, views, loss, rng), loss.biases


def keep_outputs(values: Array, outputs: Array) -> Array:
    """Some of the last axis, padded with zeros."""
    kept = np.zeros((*values.shape[:-1], padded(len(outputs))), values.dtype)
    kept[..., : len(outputs)] = values[..., outputs]
    return kept
