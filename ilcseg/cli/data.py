"""The commands that get data ready."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ilcseg.cli.app import command
from ilcseg.cli.options import Jobs


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


@command
def init(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder of images.")],
    masks: Annotated[
        Path, typer.Argument(metavar="MASKS", help="The folder of masks. It may be the same one.")
    ],
    output: Annotated[
        Path,
        _option("CONFIG", "The config to write, such as mine.yaml.", "--output", "--out", "-o"),
    ],
    ignore: Annotated[
        list[str] | None,
        _option(
            "VALUE|#RRGGBB",
            "A mask value or a quoted colour that means unlabelled. For scribbles, give the word "
            "`unpainted`. Repeatable.",
        ),
    ] = None,
    holdout: Annotated[
        float | None,
        _option(
            "FRACTION",
            "The share to test on.  [default: 0.2, or cross-validation with under 30 images]",
        ),
    ] = None,
    holdout_by: Annotated[
        Literal["image", "subfolder"] | None,
        _option("image|subfolder", "Use `subfolder` where each holds one video or place."),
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
    mask_suffix: Annotated[
        str | None,
        _option("TEXT", "Where an image has several masks: the ending to use, such as _mask."),
    ] = None,
    mask_kind: Annotated[
        Literal["index", "grey", "colour", "binary", "labelme"] | None,
        _option("KIND", "Where init cannot tell: index, grey, colour, binary or labelme."),
    ] = None,
    masks_drawn: Annotated[
        Literal["upright", "stored"] | None,
        _option("upright|stored", "`stored` if the masks fit the photos before their EXIF turn."),
    ] = None,
    working_size: Annotated[
        str | None,
        _option(
            "PIXELS|native",
            "The longer side to work at, or `native` to keep the pixel scale.  "
            "[default: chosen from the masks]",
        ),
    ] = None,
    preset: Annotated[
        str | None, _option("NAME", "The method: fast, ilc or scenes.  [default: fast]")
    ] = None,
    overwrite: Annotated[
        bool, _option(None, "Replace CONFIG and its sheet even if edited.", "--overwrite")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Write a config for your own images and masks.

    Pairs them by subfolder and name, finds the classes, and chooses the test images. Beside CONFIG
    it draws a contact sheet of masks over images: look at it before you train.
    """
    from ilcseg import survey
    from ilcseg.runtime.executor import Executor

    keys = {
        "holdout": holdout,
        "holdout_by": holdout_by,
        "test_images": test_images,
        "test_masks": test_masks,
        "train_list": train_list,
        "test_list": test_list,
        "mask_suffix": mask_suffix,
        "mask_kind": mask_kind,
        "masks_drawn": masks_drawn,
    }
    given = {key: value for key, value in keys.items() if value is not None}
    request = survey.Request(
        images, masks, output, given, ignore or (), preset, working_size, overwrite
    )
    with Executor(jobs) as executor:
        print(survey.init(request, executor))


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
