"""The section that sets the integral solver against liblinear, on all windows of a few images."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bench.peer import score
from bench.processes import in_fresh_process, peak_megabytes
from bench.results import Ratio, ratio_table
from bench.setup import PAPER, Setup, spread_subset
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.methods import with_values
from ilcseg.methods.protocol import Config, Made
from ilcseg.model import Model
from ilcseg.pipeline.fit import job_for
from ilcseg.runtime.executor import Executor

_EPOCHS = (1, 2, 4, 8, 16, 32, 64, 128)
# How far under liblinear's validation figure still counts as the same, in points.
_TOLERANCE = 0.3
# A budget in gigabytes that makes liblinear take every window.
_NO_LIMIT = 1e6


class Fit(NamedTuple):
    seconds: float
    megabytes: float
    #: The classes' mean precision at equal error rate, in percent.
    accuracy: float


def solvers(setup: Setup) -> Iterator[str]:
    config = with_values(setup.config(PAPER), {"cascade.enabled": False})
    whole = open_dataset(config.data)
    train = spread_subset(whole, setup.solver_images).train
    others = replace(whole, train=tuple(sample for sample in whole.train if sample not in train))
    dataset = replace(whole, train=train, test=spread_subset(others, 2 * setup.image_count).train)
    job, made = job_for(config, dataset, setup.executor), {}
    for step in config.steps()[:-1]:
        made[step.stage] = step.function(job, made)

    def fit(**values: Any) -> Fit:
        changed = with_values(config, {f"classifier.{key}": v for key, v in values.items()})
        return in_fresh_process(_fit, changed, dataset, made)

    theirs = fit(solver="liblinear", memory=_NO_LIMIT)
    for epochs in _EPOCHS:
        ours = fit(solver="integral", epochs=epochs)
        if level := ours.accuracy >= theirs.accuracy - _TOLERANCE:
            break
    # A solver that never gets there has taken for ever.
    seconds = ours.seconds if level else np.inf
    yield ratio_table(
        f"The solvers on all windows of {len(train)} GRAZ-02 images, on one thread",
        [
            Ratio("time: liblinear / integral", theirs.seconds, seconds, "s", 5, 20),
            Ratio("memory: liblinear / integral", theirs.megabytes, ours.megabytes, "MB", 10),
        ],
        f"Mean precision at equal error rate on {len(dataset.test)} other training images: "
        f"liblinear {theirs.accuracy:.1f}, integral {ours.accuracy:.1f} with epochs = {epochs}. "
        f"The epochs double until it is within {_TOLERANCE} points. Memory is the process's peak.",
    )


def _fit(config: Config, dataset: Dataset, made: Made) -> Fit:
    train = config.steps()[-1].function
    brief = with_values(config, {"classifier.solver": "integral", "classifier.epochs": 1})
    with Executor(1) as executor:
        train(job_for(brief, dataset, executor), made)  # Loads the compiled code.
        start = time.perf_counter()
        arrays = train(job_for(config, dataset, executor), made)
        seconds, megabytes = time.perf_counter() - start, peak_megabytes()
    with Executor() as executor:
        model = Model(config, dataset.legend, dataset.profile, arrays)
        metrics = score(model.predict, dataset, executor)
    return Fit(seconds, megabytes, 100 * float(np.nanmean(metrics.precision_at_eer)))
