"""Short trainings on part of the labels, scored on the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.imaging.counting import cross_count
from ilcseg.imaging.strokes import held_out_pixels
from ilcseg.methods.protocol import Advice, Config, Job, Predictor, SomeConfig, train
from ilcseg.samples import ArraySample, Sample

_MOST_SAMPLES, _MOST_PIXELS = 30, 60e6
# With fewer samples, part of each one's labels is held out.
_ENOUGH_TO_SPARE = 6
# The points of mean IoU by which a trial must overturn the first guess.
_MARGIN = 2


def advised(config: SomeConfig, advice: Sequence[Advice]) -> SomeConfig:
    values = config.model_dump()
    for _, section, keys in advice:
        values[section] |= keys
    return config.model_validate(values)


def best_advice(job: Job[Config], alternatives: Sequence[list[Advice]]) -> list[Advice]:
    """The first, unless a trial shows another to be clearly better."""
    if len(alternatives) == 1:
        return alternatives[0]
    trial = Trial(job)
    scores = [trial.score(trial.fit(advised(job.config, a).lighter())) for a in alternatives]
    best = int(np.argmax([scores[0] + _MARGIN, *scores[1:]]))
    chosen, *rest = alternatives[best]
    rival = max(scores[:best] + scores[best + 1 :])
    outcome = f"On held-out labels it scored {scores[best]:.0f}, and the other way {rival:.0f}."
    return [chosen._replace(reason=f"{chosen.reason} {outcome}"), *rest]


class Trial:
    def __init__(self, job: Job[Config]) -> None:
        fitting = _MOST_PIXELS / max(s.shape[0] * s.shape[1] for s in job.samples)
        most = int(np.clip(fitting, 1, _MOST_SAMPLES))
        chosen = job.samples[:: -(-len(job.samples) // most)]
        samples = job.executor.threads(_in_memory, chosen, memory=job.memory)
        if len(samples) >= _ENOUGH_TO_SPARE:
            self._held = samples[1::3]
            kept = [sample for sample in samples if sample not in self._held]
        else:
            held = [held_out_pixels(sample.truth) for sample in samples]
            self._held = [_only(sample, where) for sample, where in zip(samples, held, strict=True)]
            kept = [_only(sample, ~where) for sample, where in zip(samples, held, strict=True)]
        self._job = replace(job, samples=kept)

    def fit(self, config: Config) -> Predictor:
        return config.predictor(self._job.classes, train(replace(self._job, config=config)))

    def score(self, predictor: Predictor) -> float:
        """Mean IoU on the held-out labels, in percent."""
        classes = len(self._job.classes)

        def count(sample: ArraySample) -> Array:
            labels = predictor.predict(sample.pixels).labels
            return cross_count(labels, classes, sample.truth, classes)[:, 1:]

        counts = np.sum(self._job.executor.threads(count, self._held), axis=0)
        hits, true = counts.diagonal(), counts.sum(axis=0)
        scores = (hits / np.maximum(true + counts.sum(axis=1) - hits, 1))[true > 0]
        return 100 * float(scores.mean()) if len(scores) else 0


def _in_memory(sample: Sample) -> ArraySample:
    return ArraySample(sample.name, sample.image(), sample.labels(), sample.marks)


def _only(sample: ArraySample, where: Array) -> ArraySample:
    return replace(sample, truth=np.where(where, sample.truth, np.int16(VOID)))
