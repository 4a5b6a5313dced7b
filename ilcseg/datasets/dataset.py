"""The form in which every layout hands over its images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.datasets.labels.protocol import Page
from ilcseg.errors import InputError
from ilcseg.imaging.strokes import held_out_pixels
from ilcseg.io.legend import Legend
from ilcseg.io.masks import UNPAINTED, Mask, mask_shape, open_mask, read_mask
from ilcseg.io.rasters import Raster, Window
from ilcseg.io.rasters.photos import upright
from ilcseg.io.rasters.profile import Profile
from ilcseg.io.rasters.profiling import View


@dataclass(frozen=True)
class Pair:
    """The files of one image and its labels, and which part of them is meant."""

    name: str
    image: Path
    #: Without any, the image is all background.
    masks: tuple[Path, ...]
    #: The one class that these masks mark. Their other pixels read as class 0, but say only "not
    #: this class", and the class is scored on such pairs alone. None: they mark every class.
    marks: int | None = None
    #: The class of each mask, where there is one for each class or object.
    classes: tuple[str, ...] = ()
    #: Its shapes, from a file that lists many images and is read only once.
    page: Page | None = field(default=None, compare=False)
    roi: Path | None = None
    #: Whether its mask is a corrected prediction, which is in the legend's own terms.
    adopted: bool = False
    plane: int = 0
    #: Top, bottom, left and right of a window of a large scene.
    bounds: tuple[int, int, int, int] | None = None
    #: Which of its labels count, where some of them are held out.
    strokes: Literal["all", "kept", "held out"] = "all"

    @property
    def window(self) -> Window | None:
        return self.bounds and (slice(*self.bounds[:2]), slice(*self.bounds[2:]))

    @property
    def view(self) -> View:
        return View(self.image, self.window, self.plane)

    def shape_in(self, image: Raster) -> tuple[int, int]:
        top, bottom, left, right = self.bounds or (0, image.shape[0], 0, image.shape[1])
        return bottom - top, right - left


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
    #: How files become pictures, as learned from the training images.
    profile: Profile = field(default_factory=Profile)
    #: Reads the (H, W) numbers of the regions that the labellers drew, if the set has them.
    read_regions: Callable[[Pair], Array] | None = None
    #: How many test images are left out of `test`, as copies of training images.
    copies: int = 0
    #: What the delivered model learns from once `test` is scored. Empty: it is that of `train`.
    final: tuple[Pair, ...] = ()

    def samples(self, pairs: Sequence[Pair]) -> tuple["FileSample", ...]:
        return tuple(
            FileSample(pair, self.read_labels, self.profile, self.read_regions) for pair in pairs
        )

    def read(self, pair: Pair) -> tuple[Array, Array]:
        """The picture and its labels."""
        (sample,) = self.samples([pair])
        return sample.image(), sample.labels()


@dataclass(frozen=True)
class FileSample:
    """A pair as a trainer sees it."""

    pair: Pair
    read_labels: Callable[[Pair], Array]
    profile: Profile
    read_regions: Callable[[Pair], Array] | None = None

    @property
    def name(self) -> str:
        return str(self.pair.image)

    @property
    def marks(self) -> int | None:
        return self.pair.marks

    @property
    def shape(self) -> tuple[int, int]:
        return self.pair.shape_in(self.profile.open(self.pair.image))

    def image(self) -> Array:
        raster = self.profile.open(self.pair.image, eager=True)
        return self.profile.picture(raster, self.pair.window, self.pair.plane).values

    def labels(self) -> Array:
        pair, image = self.pair, self.profile.open(self.pair.image)
        labels = self._fitting(self.read_labels(pair), image)
        return counted(labels, pair, image, self.profile.valid(image, pair.window, pair.plane))

    def drawn_regions(self) -> Array | None:
        if self.read_regions is None:
            return None
        return self._fitting(self.read_regions(self.pair), self.profile.open(self.pair.image))

    def _fitting(self, mask: Array, image: Raster) -> Array:
        if self.pair.masks:
            check_fit(self.pair.masks[0], mask.shape, self.pair, self.pair.shape_in(image))
        return mask


def counted(labels: Array, pair: Pair, image: Raster, valid: Array | None) -> Array:
    """With VOID at nodata, outside the field of view, and on the strokes that are not meant."""
    if valid is not None:
        labels = np.where(valid, labels, VOID)
    if pair.roi:
        labels = np.where(foreground(fitting_mask(pair.roi, pair, image)), labels, VOID)
    if pair.strokes != "all":
        labels = np.where(held_out_pixels(labels) == (pair.strokes == "kept"), VOID, labels)
    return labels


def fitting_mask(path: Path, pair: Pair, image: Raster, stored: bool = False) -> Mask:
    """The pair's part of a mask, which is not decoded unless its size is the image's.

    `stored` says that it fits the photo before its EXIF turn.
    """
    file = open_mask(path)
    # A mask that kept its photo's EXIF tag has been turned already.
    turn = image.orientation if stored and file.orientation == 1 else 1
    check_fit(path, mask_shape(path, image)[:: -1 if turn >= 5 else 1], pair, image.shape)
    is_for_every_plane = path == pair.roi and file.planes == 1
    if file.planes != image.planes and not is_for_every_plane:
        raise InputError(
            f"{path}: its count of planes is {file.planes}, but that of {pair.image} is "
            f"{image.planes}; give a mask for each plane, or one for an image of several channels"
        )
    plane = 0 if is_for_every_plane else pair.plane
    if turn == 1:
        return read_mask(path, image, pair.window, plane)
    mask = read_mask(path, None, None, plane)
    return replace(mask, codes=upright(mask.codes, turn)[pair.window or ...])


def foreground(mask: Mask) -> Array:
    """What a black and white mask marks, be that with 1 or 255, with soft edges or JPEG noise."""
    brightness = mask.brightness()
    peak = 255 if mask.lossy else int(brightness.max())
    is_black_on_clear = not peak and (mask.codes == UNPAINTED).any()
    return np.asarray(mask.codes >= 0 if is_black_on_clear else brightness > peak // 2)


def check_fit(path: Path, size: tuple[int, ...], pair: Pair, image: tuple[int, ...]) -> None:
    """Refuses labels whose height and width are not their upright image's."""
    if image == size:
        return
    fix = "make the mask at the image's size"
    if image == size[::-1]:
        fix = "if masks were drawn before the photos' EXIF turn, set masks_drawn (--masks-drawn)"
    raise InputError(
        f"{path}: its size is {size[1]}×{size[0]}, but {pair.image} is {image[1]}×{image[0]}; {fix}"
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
