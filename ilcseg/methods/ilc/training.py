"""The weights of the words: a linear classifier, which is also a cascade's first level."""

from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.methods.ilc.one_vs_rest import OneVsRestLoss
from ilcseg.methods.ilc.targets import Targets
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.training.problem import Problem, narrow


def train(job: Job[IlcConfig], made: Made) -> Arrays:
    problem = OneVsRest(job, made)
    classes, views = problem.classes, np.arange(len(problem.words))
    rng = np.random.default_rng([job.config.seed, 0])
    weights, biases = problem.fit(problem.targets(), views, rng, "training")
    return problem.kept | {
        **narrow(weights[..., :classes]),
        "biases": biases[:classes],
        "owners": np.arange(classes),
        "thresholds": np.full(classes, -np.inf, np.float32),
    }


class OneVsRest(Problem[IlcConfig]):
    def targets(self) -> Targets:
        return Targets(self.labels, self.marks, self.classes)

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
