"""What the stages ask of a way of training. Each step gives the arrays of one artifact."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ilcseg.arrays import Arrays
from ilcseg.datasets.dataset import Dataset
from ilcseg.executor import Executor

AnyConfig = TypeVar("AnyConfig")


@dataclass(frozen=True)
class Job(Generic[AnyConfig]):
    config: AnyConfig
    dataset: Dataset
    executor: Executor


class Trainer(Protocol[AnyConfig]):
    def extract(self, job: Job[AnyConfig]) -> Arrays: ...

    def codebook(self, job: Job[AnyConfig], extracted: Arrays) -> Arrays: ...

    def train(self, job: Job[AnyConfig], extracted: Arrays, coded: Arrays) -> Arrays:
        """All the arrays that the predictor needs."""
