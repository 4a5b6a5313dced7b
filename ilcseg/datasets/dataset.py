"""The form in which every layout hands over its images."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ilcseg.arrays import Array
from ilcseg.io.images import read_image, to_8bit
from ilcseg.io.legend import Legend


@dataclass(frozen=True)
class Sample:
    name: str
    image: Path
    masks: tuple[Path, ...]
    #: The one class that these masks mark. Their other pixels read as class 0, but say only "not
    #: this class", and the class is scored on such samples alone. None: they mark every class.
    marks: int | None = None


@dataclass(frozen=True)
class Dataset:
    legend: Legend
    train: tuple[Sample, ...]
    #: Empty where `folds` is not.
    test: tuple[Sample, ...]
    #: Reads (H, W) int16 class indices, with VOID where unlabelled. It must pickle.
    read_labels: Callable[[Sample], Array]
    #: The edition, the split and any caveat, in a sentence or two, to go beside figures.
    description: str
    #: For cross-validation: the parts of `train` that are held out in turn.
    folds: tuple[tuple[Sample, ...], ...] = ()
    #: The value that is white in the 16-bit training images, if there are any.
    white: int | None = None

    def read(self, sample: Sample) -> tuple[Array, Array]:
        """The upright (H, W, 3) uint8 image and its labels."""
        return to_8bit(read_image(sample.image), self.white), self.read_labels(sample)
