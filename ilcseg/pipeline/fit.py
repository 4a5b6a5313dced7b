"""Training in memory, without artifacts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.datasets.copies import pixel_digests
from ilcseg.datasets.dataset import Dataset
from ilcseg.methods.protocol import Config, Job, Made, SomeConfig
from ilcseg.model import Model, check_bands
from ilcseg.pipeline.calibrating import calibrate
from ilcseg.pipeline.taught import TaughtPair
from ilcseg.runtime.executor import Executor

#: A model's array of the training images' pixel digests, each as a number.
TRAINED_ON = "trained_on"


def job_for(config: SomeConfig, dataset: Dataset, executor: Executor) -> Job[SomeConfig]:
    check_bands(config, dataset.profile)
    return Job(config, dataset.samples(dataset.train), dataset.legend.names, executor)


def delivered(dataset: Dataset) -> Dataset:
    """With all that the delivered model learns from as its training split."""
    return replace(dataset, train=dataset.final or dataset.train, final=())


def fit(config: Config, dataset: Dataset, executor: Executor) -> Model:
    """A model of the training split."""
    arrays = fit_job(job_for(config, dataset, executor), *origins(dataset, executor))
    return Model(config, dataset.legend, dataset.profile, arrays)


def origins(dataset: Dataset, executor: Executor) -> tuple[list[str], list[bool]]:
    """The training images' pixel digests, and for each pair whether its labels were given."""
    digests = pixel_digests({pair.image for pair in dataset.train}, executor.threads)
    return digests, [not isinstance(pair, TaughtPair) for pair in dataset.train]


def fit_job(
    job: Job[Config], digests: Iterable[str], trusted: Sequence[bool] | None = None
) -> Arrays:
    made: dict[str, Arrays] = {}
    for step in job.config.steps():
        made[step.stage] = step.function(job, made)
    return finish(job, made, digests, trusted)


def finish(
    job: Job[Config], made: Made, digests: Iterable[str], trusted: Sequence[bool] | None
) -> Arrays:
    """A model's arrays: its last step's, the calibration of its areas, and what it learned from."""
    return {
        **[*made.values()][-1],
        **calibrate(job, made, np.array(trusted or [True] * len(job.samples))),
        TRAINED_ON: np.unique(as_numbers(digests)),
    }


def as_numbers(digests: Iterable[str]) -> Array:
    return np.array([int(digest, 16) for digest in digests], np.uint64)
