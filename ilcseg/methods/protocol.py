"""What the rest of the package asks of a method: a config, steps of training, and a predictor."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import (
    TYPE_CHECKING,
    ClassVar,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypeVar,
    runtime_checkable,
)

from ilcseg.arrays import Array, Arrays
from ilcseg.config.data import MAX_CLASSES, BaseConfig
from ilcseg.errors import InputError
from ilcseg.imaging.tiling import Place, Span
from ilcseg.samples import Sample

if TYPE_CHECKING:
    from ilcseg.runtime.executor import Executor

SomeConfig = TypeVar("SomeConfig", bound="Config")
SomeConfig_co = TypeVar("SomeConfig_co", bound="Config", covariant=True)

_BYTES_A_PIXEL = 30

#: The arrays of the earlier steps, by their stages' names.
Made = Mapping[str, Arrays]


class Segmentation(ABC):
    """The result for one image of H × W pixels and K classes."""

    #: (H, W) uint8: each pixel's class, as an index into the model's classes.
    labels: Array
    #: (H, W) int32 region numbers, where the predictor classifies whole regions.
    regions: Array | None = None
    #: (K,) the factors by which balancing has weighed the classes' probabilities.
    gains: Array | float = 1.0

    @abstractmethod
    def probability_rows(self, top: int, bottom: int) -> Array:
        """Rows `top` to `bottom` of `probabilities`, for images too large to hold them all."""

    @abstractmethod
    def areas_within(self, where: Array | None) -> Array:
        """(K,) each class's share of the pixels that (H, W) bool marks, or of all of them.

        It is free of any class balancing, and sums to 1 if there are any.
        """

    @cached_property
    def areas(self) -> Array:
        return self.areas_within(None)

    @cached_property
    def probabilities(self) -> Array:
        """(H, W, K) float32, summing to 1 at each pixel. `labels` is its argmax."""
        return self.probability_rows(0, len(self.labels))


class Predictor(Protocol):
    """Threads share one predictor."""

    #: The largest image that it accepts, in pixels.
    max_pixels: int

    def predict(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Segmentation:
        """Segment a contiguous (H, W, channels) uint8 picture of any size from 1 × 1.

        `scale` is the working pixels for each of its own; None goes by the working size. `place`
        says where it lies, if it is one of a scene's `windows`.
        """

    def windows(
        self, shape: tuple[int, ...], pixels: int, scale: float | None = None
    ) -> list[tuple[Span, Span]]:
        """The rows and columns of overlapping windows, whose results add up to the scene's.

        Each has about so many pixels, unless the model needs to see more at once.
        """

    def summary(self) -> dict[str, int | float | str]:
        """Facts for `info` and the tables, such as `words` and `levels`."""


class Explanation(NamedTuple):
    """Aldavert et al.'s Figures 4 and 5: for each size, (rows, columns, classes) on its grid."""

    sizes: tuple[int, ...]
    word_weights: list[Array]
    probabilities: list[Array]


@runtime_checkable
class Explains(Protocol):
    """A predictor that `--figures` can draw."""

    def explain(self, picture: Array, scale: float | None = None) -> Explanation: ...


@dataclass(frozen=True)
class Job(Generic[SomeConfig_co]):
    """All that a trainer is given."""

    config: SomeConfig_co
    samples: Sequence[Sample]
    classes: tuple[str, ...]
    executor: "Executor"

    def __post_init__(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"`data.labels` has {len(self.classes)} classes, and a model holds {MAX_CLASSES} "
                "at most; move the rarest to `data.ignore`"
            )

    @cached_property
    def memory(self) -> int:
        """The bytes that work on the largest sample needs, for the executor."""
        return _BYTES_A_PIXEL * max(math.prod(sample.shape) for sample in self.samples)


@dataclass(frozen=True)
class Step(Generic[SomeConfig]):
    """What a method does at one stage. The last step's arrays are the model."""

    stage: str
    function: Callable[[Job[SomeConfig], Made], Arrays]
    #: The config's sections that it is the first to read.
    sections: tuple[str, ...]
    #: Tells its cache from those of the other set-ups that share a folder.
    variant: str = ""
    #: Raise it when the same inputs give other arrays, so that caches go stale.
    version: int = 1


class Advice(NamedTuple):
    """Values for some of a section's keys, and a line that says what was chosen and why."""

    reason: str
    section: str
    keys: dict[str, object]


class Config(BaseConfig):
    """A method's config, which is also the way to its code.

    It has only the keys that the method reads. It imports the trainer and the predictor when they
    are asked for, so that no method's libraries slow another's start.
    """

    #: Whether it learns from bands beyond three colours.
    takes_any_bands: ClassVar[bool] = False

    @property
    def upright(self) -> bool:
        """Whether its images have a top, as photos do."""
        return True

    def scale_for(self, shape: tuple[int, ...], place: Place | None = None) -> float:
        """The working pixels for each pixel of a picture, or of a window of a scene."""
        return (
            self.working_size / max(place[2:] if place else shape[:2]) if self.working_size else 1
        )

    @property
    @abstractmethod
    def working_size(self) -> int | None:
        """The longer side that images are scaled to. None keeps their scale."""

    def advise(self, job: Job[Self], size_asked: bool) -> Sequence[Advice]:
        """The settings that suit these samples, for `init`. A size that was asked for stays."""
        from ilcseg.methods.advice.plans import advise_working_size

        return [advise_working_size(job, size_asked)]

    def lighter(self) -> Self:
        """The config of a quick training whose errors are like this one's, for trials."""
        return self

    def trial(self, job: Job[Self], made: Made, kept: Sequence[int]) -> Predictor:
        """A predictor that has learned from those of the samples alone.

        `made` holds the arrays of the steps on all of the samples.
        """
        config = self.lighter()
        part = replace(job, config=config, samples=[job.samples[index] for index in kept])
        return config.predictor(job.classes, train(part))

    @abstractmethod
    def steps(self) -> Sequence[Step[Self]]:
        """Its training, in the order of the stages."""

    @abstractmethod
    def predictor(self, classes: Sequence[str], arrays: Arrays) -> Predictor:
        """Raises ValueError or KeyError unless every shape and index in the arrays is sound."""


def train(job: Job[Config]) -> Arrays:
    """All of a method's steps, in memory."""
    made: dict[str, Arrays] = {}
    for step in job.config.steps():
        made[step.stage] = step.function(job, made)
    return made[step.stage]
