"""The commands that get data ready."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from ilcseg.cli.app import command
from ilcseg.cli.options import Jobs
from ilcseg.errors import InputError


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


# As in the config, which is not imported until a command needs it.
_Kinds = Literal[
    "index", "grey", "colour", "binary", "objects", "labelme", "coco", "cvat", "yolo", "geojson"
]

# The options that say how labels are read, which `evaluate` takes too.
Ignore = Annotated[
    list[str] | None,
    _option(
        "VALUE|#RRGGBB|NAME",
        "A mask's value, a quoted colour or a shape's class that means unlabelled. For scribbles, "
        "give the word `unpainted`. Repeatable.",
    ),
]
Unpainted = Annotated[
    Literal["learned"] | None,
    _option("learned", "Learn unpainted pixels as background, even if they look unlabelled."),
]
NoMask = Annotated[
    Literal["unlabelled", "background"] | None,
    _option(
        "unlabelled|background",
        "Leave out images that have no mask, or learn them as all background.  "
        "[default: unlabelled]",
    ),
]
Roi = Annotated[
    Path | None, _option("DIR", "Black and white masks of the field of view. The rest is ignored.")
]
MaskSuffix = Annotated[
    str | None, _option("TEXT", "Use only the masks whose names end so, such as _mask.")
]
MaskFolder = Annotated[
    str | None, _option("NAME", "Use only the masks in subfolders of this name.")
]
SeveralMasks = Annotated[
    Literal["classes", "numbered", "objects"] | None,
    _option(
        "MEANING",
        "What each of an image's masks marks: classes (a_cat.png), numbered "
        "(classes such as a_grade1.png) or objects (a_1.png).  [default: detected]",
    ),
]
Kind = Annotated[
    _Kinds | None,
    _option(
        "KIND", f"The labels' format, one of {', '.join(get_args(_Kinds))}.  [default: detected]"
    ),
]
MasksDrawn = Annotated[
    Literal["upright", "stored"] | None,
    _option(
        "upright|stored", "Give `stored` if your labelling tool ignored the photos' EXIF rotation."
    ),
]
ClassField = Annotated[
    str | None,
    _option("NAME", "The GeoJSON property that holds the class. `none` makes all one class."),
]
LineWidth = Annotated[
    int | None,
    typer.Option(
        metavar="PIXELS",
        help="How wide lines and points are drawn.  [default: 10]",
        min=1,
        max=1000,
    ),
]
EmptyPlanes = Annotated[
    Literal["background", "unpainted"] | None,
    _option(
        "background|unpainted",
        "Whether the empty planes in a stack of masks show only background, or were skipped.",
    ),
]


def data_keys(options: Mapping[str, object]) -> dict[str, Any]:
    """Those of a command's options that were given and are keys of the `data` section."""
    from ilcseg.config.data import DataConfig

    keys = DataConfig.model_fields.keys() - {"images", "masks", "labels", "ignore"}
    return {key: value for key, value in options.items() if key in keys and value is not None}


@command
def init(
    images: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="The folder of images, or one image.")
    ],
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS", help="The folder of masks or shapes, or one file. It may be IMAGES."
        ),
    ],
    output: Annotated[
        Path,
        _option("CONFIG", "The config to write, such as mine.yaml.", "--output", "--out", "-o"),
    ],
    ignore: Ignore = None,
    unpainted: Unpainted = None,
    no_mask: NoMask = None,
    roi: Roi = None,
    bands: Annotated[
        str | None, _option("4,3,2", "The bands to learn from, counted from 1.  [default: all]")
    ] = None,
    unlabelled: Annotated[
        Path | None,
        _option(
            "DIR",
            "More images, which a pretrained network labels for your model to learn from. "
            "Needs ilcseg[accurate].",
        ),
    ] = None,
    holdout: Annotated[
        float | None,
        _option(
            "FRACTION",
            "The share of the images to test on.  "
            "[default: 0.2, or cross-validation with under 30 images]",
        ),
    ] = None,
    holdout_by: Annotated[
        Literal["image", "subfolder", "strokes"] | None,
        _option(
            "image|subfolder|strokes",
            "What to hold out for testing. Give `subfolder` if each holds one video or place.",
        ),
    ] = None,
    test_images: Annotated[
        Path | None, _option("DIR", "Test on these images. Needs --test-masks.")
    ] = None,
    test_masks: Annotated[Path | None, _option("DIR", "The test images' masks.")] = None,
    train_list: Annotated[
        Path | None, _option("FILE", "Train on the images that it names, one a line.")
    ] = None,
    test_list: Annotated[
        Path | None, _option("FILE", "Test on the images that it names, one a line.")
    ] = None,
    mask_suffix: MaskSuffix = None,
    mask_folder: MaskFolder = None,
    several_masks: SeveralMasks = None,
    mask_kind: Kind = None,
    masks_drawn: MasksDrawn = None,
    class_field: ClassField = None,
    line_width: LineWidth = None,
    empty_planes: EmptyPlanes = None,
    working_size: Annotated[
        str | None,
        _option(
            "PIXELS|native",
            "The model sees images scaled to this longer side, or unscaled with `native`.  "
            "[default: chosen from the masks]",
        ),
    ] = None,
    preset: Annotated[
        str | None, _option("NAME", "The method: fast, accurate, ilc or scenes.  [default: fast]")
    ] = None,
    overwrite: Annotated[
        bool,
        _option(
            None, "Replace CONFIG and its contact sheet even if you edited them.", "--overwrite"
        ),
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Write a config for your own images and labels.

    Pairs them, finds the classes, and chooses the test images. Beside CONFIG it draws a contact
    sheet of labels over images: look at it before you train.
    """
    given = data_keys(locals())
    from ilcseg import survey
    from ilcseg.runtime.executor import Executor

    if bands is not None:
        given["bands"] = _numbers(bands)
    request = survey.Request(images, labels, given, ignore or ())
    with Executor(jobs) as executor:
        print(
            survey.init(request, survey.Output(output, preset, working_size, overwrite), executor)
        )


def _numbers(bands: str) -> list[int]:
    """From 4,3,2 or 1-3,8."""
    numbers: list[int] = []
    for part in re.split(r"[,\s]+", bands.strip()):
        if not (span := re.fullmatch(r"([1-9]\d?)(?:-([1-9]\d?))?", part)) or (
            int(span[2] or span[1]) < int(span[1])
        ):
            raise InputError(f"--bands {bands}: give numbers from 1, as in 4,3,2 or 1-3,8")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers


@command
def download(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="ig02 (GRAZ-02), voc2007, stanford or make3d.")
    ],
    data: Annotated[
        Path, typer.Option("--data", metavar="DIR", help="The set is unpacked to DIR/NAME.")
    ] = Path("data"),
    mirror: Annotated[
        str | None, _option("URL", "A web folder with the same archives, in place of their hosts.")
    ] = None,
) -> None:
    """Fetch a public data set, and print its folder."""
    from ilcseg.datasets.download import download

    print(download(name, data, mirror))
