"""The `data` section: where the images lie, how their masks are read, and how they are split."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ilcseg.config.section import Section
from ilcseg.paths import expanded

#: The largest image that is decoded.
MAX_PIXELS = 500e6
#: Labels are bytes, in the trees' samples and in a segmentation.
MAX_CLASSES = 256
HOLDOUT = 0.2
#: With fewer images than this, `init` chooses cross-validation, in this many folds.
FEW_IMAGES = 30
FOLDS = 5
#: The working sizes that `init` chooses from.
WORKING_SIZES = (320, 480, 640, 800, 1024)
_FOR_EVERY_LAYOUT = {"layout", "root", "validation", "unlabelled", "unlabelled_limit", "teacher"}

MaskKind = Literal["index", "grey", "colour", "binary", "labelme"]
Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$"), AfterValidator(str.lower)]
Value = Annotated[int, Field(ge=0, le=65535)]


class Label(Section):
    """One class of the `folders` layout."""

    name: str = Field(min_length=1)
    #: Its value in index masks and in the masks written. None: its place in the list.
    value: Value | None = None
    #: Its colour in colour masks and in the masks written. None: one is chosen.
    colour: Colour | None = None


class DataConfig(Section):
    layout: Literal["graz02", "voc2007", "stanford", "make3d", "folders"]
    #: The data set's folder. The other paths start from it.
    root: Path | None = None
    #: For tuning: this share of the training split takes the place of the test split.
    validation: float | None = Field(None, gt=0, lt=1)
    #: For stanford and make3d: the classes to keep. The others count as unlabelled.
    classes: tuple[str, ...] | None = Field(None, min_length=2)
    #: A folder of images without labels, which a teacher labels for the model to learn from.
    unlabelled: Path | None = None
    #: The most images that the teacher labels.
    unlabelled_limit: int = Field(1000, ge=1)
    #: The teacher's config, without `data`. None: the preset `accurate`.
    teacher: dict[str, object] | None = None

    # The rest is for the layout `folders`.
    images: Path = Path("images")
    masks: Path = Path("masks")
    #: What a mask's name has beyond its image's, such as "_mask" or "mask_".
    mask_suffix: str = ""
    mask_prefix: str = ""
    #: The same for an image's name, such as "_leftImg8bit".
    image_suffix: str = ""
    image_prefix: str = ""
    #: Of a palette image, "index" reads the indices and "grey" the grey levels that they show.
    #: "binary" takes bright pixels as the second class, whatever JPEG or smoothing did to them.
    mask_kind: MaskKind = "index"
    #: Whether masks fit a photo as a viewer shows it, or as stored, before its EXIF turn.
    masks_drawn: Literal["upright", "stored"] = "upright"
    labels: tuple[Label, ...] = ()
    #: The values or colours that mean "unlabelled".
    ignore: tuple[Value | Colour, ...] = ()
    #: Pixels that are transparent, or outside every LabelMe shape, are the first class or ignored.
    unpainted: Literal["learned", "ignored"] = "learned"
    #: The value that is white in 16-bit images. None: found from the training images.
    white: int | None = Field(None, ge=1, le=65535)
    #: The test images: other folders, or a list of names, or else `folds`, or else `holdout`.
    test_images: Path | None = None
    test_masks: Path | None = None
    train_list: Path | None = None
    test_list: Path | None = None
    folds: int | None = Field(None, ge=2)
    holdout: float = Field(HOLDOUT, ge=0, lt=1)
    holdout_by: Literal["image", "subfolder"] = "image"
    #: Images or subfolders that are never held out, because a class depends on them.
    always_train: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _keys_suit_the_layout(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True)) - _FOR_EVERY_LAYOUT
        if "classes" in given and self.layout not in ("stanford", "make3d"):
            raise ValueError("`classes` is for the layouts stanford and make3d; remove it")
        if self.layout != "folders" and (extra := given - {"classes"}):
            raise ValueError(f"`{min(extra)}` is for the layout folders; remove it")
        if (self.test_images is None) != (self.test_masks is None):
            raise ValueError("`test_images` and `test_masks` go together; give both")
        ways = (self.test_images, self.train_list or self.test_list, self.folds)
        if sum(way is not None for way in ways) + ("holdout" in given) > 1:
            raise ValueError("give only one of `test_images`, lists, `folds` and `holdout`")
        return self

    @model_validator(mode="after")
    def _labels_suit_the_masks(self) -> Self:
        by_colour = self.mask_kind == "colour"
        colours = [label.colour for label in self.labels]
        if by_colour and None in colours:
            raise ValueError("with colour masks, each of `labels` needs a `colour`")
        if self.mask_kind == "binary" and len(self.labels) > 2:
            raise ValueError("binary masks have two `labels`: the dark class, then the bright one")
        if self.mask_kind == "labelme" and self.ignore:
            raise ValueError("LabelMe has no values to `ignore`; set `unpainted: ignored`")
        if any(isinstance(code, str) != by_colour for code in self.ignore):
            raise ValueError('`ignore` takes "#rrggbb" for colour masks, and values for the others')
        names = [label.name for label in self.labels]
        for listed in (
            names,
            self.values,
            [*(colours if by_colour else self.values), *self.ignore],
        ):
            if twice := [item for item, count in Counter(listed).items() if count > 1]:
                raise ValueError(f"{twice[0]!r} is given twice in `labels` or `ignore`; keep one")
        return self

    @property
    def values(self) -> tuple[int, ...]:
        """Each label's value."""
        return tuple(
            place if label.value is None else label.value for place, label in enumerate(self.labels)
        )

    def resolved(self, base: Path) -> Self:
        """With an absolute root, taken from `base`: the folder of the config file."""
        if self.root is None and self.layout != "folders":
            return self
        root = (base / expanded(self.root or "")).resolve()
        paths = {key: expanded(value) for key, value in self if isinstance(value, Path)}
        return self.model_copy(update=paths | {"root": root})


class BaseConfig(Section):
    """The keys that every preset has."""

    preset: str
    seed: int = Field(default=0, ge=0)
    data: DataConfig
