"""The head, then the pixel step."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.examples import examples, recalling
from ilcseg.methods.accurate.fitting import fit_head
from ilcseg.methods.accurate.head import CELL
from ilcseg.methods.accurate.network import Network
from ilcseg.methods.accurate.predictor import AccuratePredictor, evidence
from ilcseg.methods.detail.inputs import Grid, coarse_scores
from ilcseg.methods.detail.training import train_detail
from ilcseg.methods.protocol import Job, Made


def train(job: Job[AccurateConfig], made: Made) -> Arrays:
    extracted = made["extract"]
    arrays = {
        "frequencies": extracted["frequencies"],
        **under("network", group(extracted, "network")),
        **under("layers", _head(job, extracted, range(len(job.samples)))),
    }
    return arrays | _pixel_step(job, extracted) if job.config.detail.enabled else arrays


def trial(job: Job[AccurateConfig], made: Made, kept: Sequence[int]) -> AccuratePredictor:
    """Only the head learns again: the pixel step is too small to learn an image by heart."""
    layers = _head(replace(job, config=job.config.lighter()), made["extract"], set(kept))
    arrays = made["train"] | under("layers", layers)
    return AccuratePredictor(job.config, job.classes, arrays, examples(made["extract"]))


def _head(job: Job[AccurateConfig], extracted: Arrays, images: Collection[int]) -> Arrays:
    """From those images' views, or from all if they have none."""
    views = examples(extracted)
    width = extracted["network/first"].size * len(job.config.features.layers)
    return fit_head(job, [view for view in views if view.image in images] or views, width)


def _pixel_step(job: Job[AccurateConfig], extracted: Arrays) -> Arrays:
    """An image's scores come from a head that has not seen it, or the step would overtrust them."""
    config, classes = job.config, len(job.classes)
    network = Network(group(extracted, "network"), config.features.layers)
    describe, light = recalling(network, examples(extracted)), replace(job, config=config.lighter())
    halves = [range(first, len(job.samples), 2) for first in (1, 0)]
    heads = [_head(light, extracted, half) for half in halves if config.detail.context is None]

    def coarse(image: int, small: Array) -> Grid:
        return coarse_scores(evidence(describe, heads[image % 2], classes, small), classes, CELL)

    return train_detail(job, config.detail, coarse)
