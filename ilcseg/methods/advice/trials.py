"""Short trainings on part of the labels, scored on the rest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.imaging.counting import cross_count
from ilcseg.imaging.strokes import held_out_pixels
from ilcseg.methods.protocol import Advice, Config, Job, SomeConfig, train
from ilcseg.samples import ArraySample, Sample

_MOST_SAMPLES, _MOST_PIXELS = 30, 60e6
# Of this many a third is held out. Of fewer it is half, or else part of each one's labels.
_ENOUGH_TO_SPARE = 6
# The points of mean IoU by which a trial must overturn the first guess.
_MARGIN = 2
# Where fine detail matters, the pixel step leads on held-out strokes by far more than this.
_CONTEXT_MARGIN = 7


def advised(config: SomeConfig, advice: Sequence[Advice]) -> SomeConfig:
    values = config.model_dump()
    for _, section, keys in advice:
        values[section] |= keys
    return config.model_validate(values)


def best_advice(job: Job[Config], alternatives: Sequence[list[Advice]]) -> list[Advice]:
    """The first, unless a trial shows another to be clearly better."""
    if len(alternatives) == 1:
        return alternatives[0]
    trial, configs = Trial(job), [advised(job.config, each).lighter() for each in alternatives]
    scores = [trial.score(config, trial.fit(config)) for config in configs]
    best = int(np.argmax([scores[0] + _MARGIN, *scores[1:]]))
    chosen, *rest = alternatives[best]
    rival = max(scores[:best] + scores[best + 1 :])
    outcome = f"On held-out labels it scored {scores[best]:.0f}, and the other way {rival:.0f}."
    return [chosen._replace(reason=f"{chosen.reason} {outcome}"), *rest]


def with_context_weighed(job: Job[Config], advice: list[Advice]) -> list[Advice]:
    """With few labels: the coarse model counts in full if it does as well as the pixel step."""
    *others, step = advice
    if "context" not in step.keys:
        return advice
    trial, config = Trial(job), advised(job.config, advice).lighter()
    arrays, without = trial.fit(config), advised(config, [step._replace(keys={"enabled": False})])
    fine, coarse = trial.score(config, arrays), trial.score(without, arrays)
    trusted = coarse > fine - _CONTEXT_MARGIN
    reason = (
        f"{step.reason} On held-out labels it scored {fine:.0f} and the coarse model "
        f"{coarse:.0f}, so that counts {'in full' if trusted else 'for little'}."
    )
    return [
        *others,
        Advice(reason, step.section, step.keys | {"context": 1.0} if trusted else step.keys),
    ]


class Trial:
    def __init__(self, job: Job[Config]) -> None:
        fitting = _MOST_PIXELS / max(s.shape[0] * s.shape[1] for s in job.samples)
        most = int(np.clip(fitting, 1, _MOST_SAMPLES))
        chosen = _labelled(job.samples, most)
        samples = job.executor.threads(_in_memory, chosen, memory=job.memory)
        if len(samples) >= _ENOUGH_TO_SPARE:
            self._held = samples[1::3]
            kept = [sample for sample in samples if sample not in self._held]
        elif len(samples) > 1 and _classes(samples[::2]) == _classes(samples[1::2]):
            kept, self._held = samples[::2], samples[1::2]
        else:
            held = [held_out_pixels(sample.truth) for sample in samples]
            self._held = [_only(sample, where) for sample, where in zip(samples, held, strict=True)]
            kept = [_only(sample, ~where) for sample, where in zip(samples, held, strict=True)]
        self._job = replace(job, samples=kept)

    def fit(self, config: Config) -> Arrays:
        return train(replace(self._job, config=config))

    def score(self, config: Config, arrays: Arrays) -> float:
        """Mean IoU on the held-out labels, in percent."""
        classes, predictor = len(self._job.classes), config.predictor(self._job.classes, arrays)

        def count(sample: ArraySample) -> Array:
            labels = predictor.predict(sample.pixels).labels
            return cross_count(labels, classes, sample.truth, classes)[:, 1:]

        counts = np.sum(self._job.executor.threads(count, self._held), axis=0)
        hits, true = counts.diagonal(), counts.sum(axis=0)
        scores = (hits / np.maximum(true + counts.sum(axis=1) - hits, 1))[true > 0]
        return 100 * float(scores.mean()) if len(scores) else 0


def _labelled(samples: Sequence[Sample], most: int) -> list[Sample]:
    """Evenly spread ones that have labels. People often paint only a few of their images."""
    step = -(-len(samples) // most)
    spread = (sample for first in range(step) for sample in samples[first::step])
    painted = (sample for sample in spread if sample.labels().max() != VOID)
    return list(islice(painted, len(samples[::step])))


def _classes(samples: Sequence[ArraySample]) -> set[int]:
    return {label for sample in samples for label in np.unique(sample.truth).tolist()} - {VOID}


def _in_memory(sample: Sample) -> ArraySample:
    return ArraySample(sample.name, sample.image(), sample.labels(), sample.marks)


def _only(sample: ArraySample, where: Array) -> ArraySample:
    return replace(sample, truth=np.where(where, sample.truth, np.int16(VOID)))
