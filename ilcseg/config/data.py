"""The `data` section: where the images lie, how their masks are read, and how they are split."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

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
#: How many pixels wide lines and dots are drawn. It is LabelMe's own width.
LINE_WIDTH = 10
#: The working sizes that `init` chooses from.
WORKING_SIZES = (320, 480, 640, 800, 1024)
_FOR_EVERY_LAYOUT = {
    "layout",
    "root",
    "validation",
    "unlabelled",
    "unlabelled_limit",
    "teacher",
    "calibrate_areas",
}

SeveralMasks = Literal["classes", "numbered", "objects"]
ShapeKind = Literal["labelme", "coco", "cvat", "yolo", "geojson"]
MaskKind = Literal["index", "grey", "colour", "binary", "objects", ShapeKind]
Pages = Literal["bands", "planes"] | None
Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$"), AfterValidator(str.lower)]
Value = Annotated[int, Field(ge=0, le=65535)]


class Label(Section):
    """One class of the `folders` layout."""

    name: str = Field(min_length=1)
    #: Its value in index masks and in the masks written. None: its place in the list.
    value: Value | None = None
    #: Its colour in colour masks and in the masks written. None: one is chosen.
    colour: Colour | None = None


class Naming(Section):
    #: What a mask's name has beyond its image's, such as "_mask" or "mask_".
    mask_suffix: str = ""
    mask_prefix: str = ""
    #: The same for an image's name, such as "_leftImg8bit".
    image_suffix: str = ""
    image_prefix: str = ""


class DataConfig(Naming):
    layout: Literal["graz02", "voc2007", "stanford", "make3d", "folders"]
    #: The data set's folder. The other paths start from it.
    root: Path | None = None
    #: For tuning: this share of the training split takes the place of the test split.
    validation: float | None = Field(default=None, gt=0, lt=1)
    #: For stanford and make3d: the classes to keep. The others count as unlabelled.
    classes: tuple[str, ...] | None = Field(default=None, min_length=2)
    #: A folder of images without labels, which a teacher labels for the model to learn from.
    unlabelled: Path | None = None
    #: The most images that the teacher labels.
    unlabelled_limit: int = Field(default=1000, ge=1)
    #: The teacher's config, without `data`. None: the preset `accurate`.
    teacher: dict[str, object] | None = None
    #: Whether a trial model calibrates the areas. Without it they are biased.
    calibrate_areas: bool = True

    # The rest is for the layout `folders`.
    #: Each is a folder or one file.
    images: Path = Path("images")
    masks: Path = Path("masks")
    #: For the files that the first naming leaves over.
    more_namings: tuple[Naming, ...] = ()
    #: The subfolders that hold them at any depth, as in `Tile 1/images` and `Tile 1/masks`.
    image_folder: str = ""
    mask_folder: str = ""
    #: An image has a black and white mask for each class or for each object.
    several_masks: SeveralMasks | None = None
    #: An image without a mask is left out, or is all background.
    no_mask: Literal["unlabelled", "background"] = "unlabelled"
    #: Masks of the field of view. Pixels outside it are unlabelled.
    roi: Path | None = None
    #: A folder of images/ and corrected masks/, which are always trained on.
    adopted: Path | None = None

    #: Of a palette image, "index" reads the indices and "grey" the grey levels that they show.
    #: "binary" takes bright pixels as the second class, whatever JPEG or smoothing did to them,
    #: and "objects" takes every value but 0 so. The others are formats of shapes.
    mask_kind: MaskKind = "index"
    #: Whether masks fit a photo as a viewer shows it, or as stored, before its EXIF turn.
    masks_drawn: Literal["upright", "stored"] = "upright"
    labels: tuple[Label, ...] = ()
    #: The values or colours that mean "unlabelled".
    ignore: tuple[Value | Colour, ...] = ()
    #: The same, where labels go by name.
    ignore_names: tuple[str, ...] = ()
    #: Pixels that are transparent, or outside every shape, are the first class or ignored.
    unpainted: Literal["learned", "ignored"] = "learned"
    #: The GeoJSON property that holds the class. None: the one that plainly does.
    class_field: str | None = None
    line_width: int = Field(default=LINE_WIDTH, ge=1, le=1000)
    #: The class of each number in YOLO's files.
    yolo_names: tuple[str, ...] = ()

    #: The value that is white in 16-bit images. None: found from the training images.
    white: int | None = Field(default=None, ge=1, le=65535)
    #: The bands to learn from, counted from 1. None: all.
    bands: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(default=None, min_length=1)
    #: What the pages of a TIFF are. None: what the file says.
    pages: Pages = None
    #: What a plane of a stack of masks is, if nothing is painted on it.
    empty_planes: Literal["background", "unpainted"] = "background"
    #: Images are cut into windows of about this side, and those with labels are the samples.
    window: int | None = Field(default=None, ge=32)

    #: The test images: other folders, a subfolder, a list of names, or `folds`, or else `holdout`.
    test_images: Path | None = None
    test_masks: Path | None = None
    test_subfolder: str | None = None
    train_list: Path | None = None
    test_list: Path | None = None
    folds: int | None = Field(default=None, ge=2)
    holdout: float = Field(default=HOLDOUT, ge=0, lt=1)
    holdout_by: Literal["image", "subfolder", "strokes"] = "image"
    #: "spaced" holds out images evenly by name. With "lot", each name draws its own lot, so that
    #: adding images moves no other, and copies of an image stay together.
    holdout_order: Literal["spaced", "lot"] = "spaced"
    #: Whether the delivered model goes on to learn from what `holdout` held out.
    learn_holdout: bool = False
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
        lists = self.train_list or self.test_list
        ways = (self.test_images, self.test_subfolder, lists, self.folds)
        if sum(way is not None for way in ways) + ("holdout" in given) > 1:
            raise ValueError(
                "give only one of `test_images`, `test_subfolder`, lists, `folds` and `holdout`"
            )
        return self

    @model_validator(mode="after")
    def _labels_suit_the_masks(self) -> Self:
        by_colour = self.mask_kind == "colour"
        colours = [label.colour for label in self.labels]
        if by_colour and None in colours:
            raise ValueError("with colour masks, each of `labels` needs a `colour`")
        if self.mask_kind in ("binary", "objects") and len(self.labels) > 2:
            raise ValueError("binary masks have two `labels`: the dark class, then the bright one")
        if self.goes_by_name and self.ignore:
            raise ValueError(
                "these labels have no values to `ignore`; set `unpainted` or `ignore_names`"
            )
        if self.ignore_names and not self.goes_by_name:
            raise ValueError("these masks have no names for `ignore_names`; use `ignore`")
        if self.several_masks and self.has_shapes:
            raise ValueError("`several_masks` is for masks, not for shapes; remove it")
        if any(isinstance(code, str) != by_colour for code in self.ignore):
            raise ValueError('`ignore` takes "#rrggbb" for colour masks, and values for the others')
        names = [label.name for label in self.labels]
        for listed in (
            [*names, *self.ignore_names],
            self.values,
            [*(colours if by_colour else self.values), *self.ignore],
        ):
            if twice := [item for item, count in Counter(listed).items() if count > 1]:
                raise ValueError(f"{twice[0]!r} is given twice in `labels` or `ignore`; keep one")
        return self

    @property
    def has_shapes(self) -> bool:
        return self.mask_kind in get_args(ShapeKind)

    @property
    def goes_by_name(self) -> bool:
        """Whether the files give each class's name, rather than a value or a colour."""
        return self.has_shapes or self.several_masks is not None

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
