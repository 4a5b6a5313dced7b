"""The form in which every layout hands over its images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.images import read_header, read_image, to_8bit
from ilcseg.io.legend import Legend


@dataclass(frozen=True)
class Pair:
    """The files of one image and its labels."""

    name: str
    image: Path
    masks: tuple[Path, ...]
    #: The one class that these masks mark. Their other pixels read as class 0, but say only "not
    #: this class", and the class is scored on such pairs alone. None: they mark every class.
    marks: int | None = None


@dataclass(frozen=True)
class Dataset:
    legend: Legend
    train: tuple[Pair, ...]
    #: Empty where `folds` is not.
    test: tuple[Pair, ...]
    #: Reads (H, W) int16 class indices, with VOID where unlabelled. It must pickle.
    read_labels: Callable[[Pair], Array]
    #: The edition, the split and any caveat, in a sentence or two, to go beside figures.
    description: str
    #: For cross-validation: the parts of `train` that are held out in turn.
    folds: tuple[tuple[Pair, ...], ...] = ()
    #: The value that is white in the 16-bit training images, if there are any.
    white: int | None = None
    #: Reads the (H, W) numbers of the regions that the labellers drew, if the set has them.
    read_regions: Callable[[Pair], Array] | None = None
    #: How many test images are left out of `test`, as copies of training images.
    copies: int = 0
    #: What the delivered model learns from once `test` is scored. Empty: it is that of `train`.
    final: tuple[Pair, ...] = ()

    def samples(self, pairs: Sequence[Pair]) -> tuple["FileSample", ...]:
        return tuple(FileSample(p, self.read_labels, self.white, self.read_regions) for p in pairs)

    def read(self, pair: Pair) -> tuple[Array, Array]:
        """The upright (H, W, 3) uint8 image and its labels."""
        (sample,) = self.samples([pair])
        return sample.image(), sample.labels()


@dataclass(frozen=True)
class FileSample:
    """A pair as a trainer sees it."""

    pair: Pair
    read_labels: Callable[[Pair], Array]
    white: int | None
    read_regions: Callable[[Pair], Array] | None

    @property
    def name(self) -> str:
        return str(self.pair.image)

    @property
    def marks(self) -> int | None:
        return self.pair.marks

    def image(self) -> Array:
        return to_8bit(read_image(self.pair.image), self.white)

    def labels(self) -> Array:
        return self._fitting(self.read_labels(self.pair))

    def drawn_regions(self) -> Array | None:
        return self._fitting(self.read_regions(self.pair)) if self.read_regions else None

    def _fitting(self, mask: Array) -> Array:
        check_fit(self.pair, read_header(self.pair.image).shape, mask.shape)
        return mask


def check_fit(pair: Pair, image: tuple[int, ...], mask: tuple[int, ...]) -> None:
    """Refuses a mask whose height and width are not its upright image's."""
    if image == mask:
        return
    fix = "make the mask at the image's size"
    if image == mask[::-1]:
        fix = "if masks were drawn before the photos' EXIF turn, set masks_drawn (--masks-drawn)"
    raise InputError(
        f"{pair.masks[0]}: its size is {mask[1]}×{mask[0]}, but {pair.image} is "
        f"{image[1]}×{image[0]}; {fix}"
    )


def locate(root: Path, marker: str, inner: Sequence[str]) -> Path | None:
    """The folder that holds `marker`: `root`, or one within it that fits a pattern of `inner`."""
    within = (folder for pattern in inner for folder in sorted(root.glob(pattern)))
    return next((folder for folder in (root, *within) if (folder / marker).exists()), None)


def not_found(root: Path, marker: str, title: str, download: str) -> InputError:
    return InputError(
        f"{root}: not {title}, as it has no {marker}; pass its folder with --data, "
        f"or run `ilcseg download {download}`"
    )


def subset_note(count: int, whole: int) -> str:
    return f" A subset: {count} of the set's {whole} images." if count < whole else ""
