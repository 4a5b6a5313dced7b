"""What the stages ask of a way of training. Each step gives the arrays of one artifact."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ilcseg.arrays import Arrays
from ilcseg.datasets.dataset import Dataset
from ilcseg.errors import InputError
from ilcseg.executor import Executor

AnyConfig = TypeVar("AnyConfig")

# Labels are bytes, in the trees' samples and in a segmentation.
_MOST_CLASSES = 256


@dataclass(frozen=True)
class Job(Generic[AnyConfig]):
    config: AnyConfig
    dataset: Dataset
    executor: Executor

    def __post_init__(self) -> None:
        if (count := len(self.dataset.legend.names)) > _MOST_CLASSES:
            raise InputError(
                f"`data.labels` has {count} classes, and a model holds {_MOST_CLASSES} at most; "
                "move the rarest to `data.ignore`"
            )


class Trainer(Protocol[AnyConfig]):
    def extract(self, job: Job[AnyConfig]) -> Arrays: ...

    def codebook(self, job: Job[AnyConfig], extracted: Arrays) -> Arrays: ...

    def train(self, job: Job[AnyConfig], extracted: Arrays, coded: Arrays) -> Arrays:
        """All the arrays that the predictor needs."""
