"""The later levels of the cascades (section 3.2).

A large codebook memorises its training windows, so a level's own scores on them say little. Each
level is therefore fitted twice, on two halves of the images, and each half is scored by the other's
fit. Those scores set the threshold and choose the windows that the next level learns from. The
level itself is the mean of the two fits; the first is the linear classifier as it was trained.
"""

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.io.legend import is_background
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.methods.ilc.one_vs_rest import count_targets
from ilcseg.methods.ilc.targets import Targets
from ilcseg.methods.ilc.training import OneVsRest
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.training.problem import narrow

_BY_OUTPUT = ("weights", "scales", "biases", "owners", "thresholds")
_MOST_SINGLY, _RUNS = 500, 32


def cascade(job: Job[IlcConfig], made: Made) -> Arrays:
    settings, problem, trained = job.config.cascade, OneVsRest(job, made), made["train"]
    rng = np.random.default_rng([job.config.seed, 1])
    half_of = halves(len(job.samples), rng)[problem.images]
    # The background is never rejected, so it takes the pixels that all the others reject.
    objects = [not is_background(name) for name in job.classes]
    # Nor is a class that one half lacks, since that half's fit could not score it.
    owners = np.flatnonzero(
        objects & _present(problem, half_of == 0) & _present(problem, half_of == 1)
    )
    if not len(owners):
        return trained
    targets = problem.targets()
    targets.keep(owners)
    levels = [trained | {"thresholds": trained["thresholds"].copy()}]
    for level in range(settings.max_levels):
        label = f"level {level + 1}"
        fits = [problem.fit(targets, np.flatnonzero(half_of == h), rng, label) for h in (0, 1)]
        held_out = _HeldOut(job, problem, targets, fits, half_of)
        thresholds = held_out.thresholds(settings.max_loss)
        before, after = held_out.reject(thresholds)
        useful = np.flatnonzero((after < before) & (after <= (1 - settings.min_rejected) * before))
        if not len(useful):
            break
        owners, thresholds = owners[useful], thresholds[useful]
        if level == 0:
            levels[0]["thresholds"][owners] = thresholds
        else:
            weights, biases = (
                (one + other).take(useful, axis=-1) / 2 for one, other in zip(*fits, strict=True)
            )
            levels.append(
                narrow(weights) | {"biases": biases, "owners": owners, "thresholds": thresholds}
            )
        del fits, held_out
        targets.keep(useful)
    return trained | {
        name: np.concatenate([level[name] for level in levels], axis=-1) for name in _BY_OUTPUT
    }


def halves(images: int, rng: np.random.Generator) -> Array:
    """Each image's half.

    A large set often has near-copies side by side, such as frames of a video, which must not score
    each other. A small one is dealt singly, so that its rare classes reach both halves.
    """
    runs = images if images <= _MOST_SINGLY else _RUNS
    return rng.permutation(runs)[np.arange(images) * runs // images] % 2


def _present(problem: OneVsRest, views: Array) -> Array:
    """For each class, whether it labels a point of the finest grid in one of the marked views."""
    found = np.zeros(problem.classes + 1, bool)  # The last is VOID's.
    for view in np.flatnonzero(views):
        found[problem.labels[view][0]] = True
    return found[:-1]


class _HeldOut:
    """Each view, with the fit that did not train on it. Scoring twice is cheaper than storing."""

    def __init__(
        self,
        job: Job[IlcConfig],
        problem: OneVsRest,
        targets: Targets,
        fits: list[tuple[Array, Array]],
        half_of: Array,
    ) -> None:
        self._threads, self._problem = job.executor.threads, problem
        self._targets, self._fits = targets, [fits[1 - half] for half in half_of]
        # Half by half, so that one fit's weights have the cache to themselves.
        self._views = np.argsort(half_of).tolist()

    def thresholds(self, max_loss: float) -> Array:
        """For each output, the highest that loses at most that share of its positives."""
        outputs = len(self._fits[0][1])

        def positives(view: int) -> list[Array]:
            found = []
            for scores, targets in self._score(view):
                at = np.flatnonzero(targets > 0)
                found.append((scores.ravel()[at], (at % outputs).astype(np.uint8)))
            scores, owners = map(np.concatenate, zip(*found, strict=True))
            return [scores[owners == output] for output in range(outputs)]

        thresholds = np.full(outputs, -np.inf, np.float32)
        for output, parts in enumerate(zip(*self._threads(positives, self._views), strict=True)):
            if len(scores := np.concatenate(parts)):
                thresholds[output] = np.quantile(scores, max_loss, method="lower")
        return thresholds

    def reject(self, thresholds: Array) -> Array:
        """Leave the windows that score under the thresholds out of the targets.

        Gives each output's negatives, before and after.
        """

        def prune(view: int) -> tuple[Array, Array]:
            scored = self._score(view)
            own = [targets for _, targets in scored]
            _, before = count_targets([own])
            for scores, targets in scored:
                targets *= scores >= thresholds
            self._targets.narrow(view, own)
            return before, count_targets([own])[1]

        return np.asarray(np.sum(self._threads(prune, self._views), axis=0))

    def _score(self, view: int) -> list[tuple[Array, Array]]:
        weights, biases = self._fits[view]
        sizes = zip(
            self._problem.windows, self._problem.words[view], self._targets[view], strict=True
        )
        return [(size.scores(maps, weights) + biases, targets) for size, maps, targets in sizes]
