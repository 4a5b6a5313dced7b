"""The commands that get data ready."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ilcseg.cli.app import app
from ilcseg.cli.options import Jobs


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


@app.command()
def init(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder of images.")],
    masks: Annotated[
        Path, typer.Argument(metavar="MASKS", help="The folder of masks. It may be the same one.")
    ],
    output: Annotated[Path, _option("CONFIG", "The config to write.", "--output", "-o")],
    ignore: Annotated[
        list[str] | None,
        _option("VALUE|#RRGGBB", "What means unlabelled; `unpainted` for scribbles. Repeatable."),
    ] = None,
    holdout: Annotated[
        float | None,
        _option("FRACTION", "The share to test on. By default 0.2, or folds under 30 images."),
    ] = None,
    holdout_by: Annotated[
        Literal["image", "subfolder"] | None,
        _option(None, "Hold out whole subfolders where their images are alike, as frames are."),
    ] = None,
    test_images: Annotated[Path | None, _option("DIR", "Test on these images.")] = None,
    test_masks: Annotated[Path | None, _option("DIR", "The test images' masks.")] = None,
    train_list: Annotated[Path | None, _option("FILE", "Training images, one a line.")] = None,
    test_list: Annotated[Path | None, _option("FILE", "Test images, one a line.")] = None,
    mask_suffix: Annotated[
        str | None, _option("TEXT", "Which masks to use, where an image has several.")
    ] = None,
    mask_kind: Annotated[
        Literal["index", "grey", "colour", "binary", "labelme"] | None,
        _option(None, "How to read the masks, where init cannot tell."),
    ] = None,
    masks_drawn: Annotated[
        Literal["upright", "stored"] | None,
        _option(None, "`stored` if the masks fit the photos before their EXIF turn."),
    ] = None,
    working_size: Annotated[
        str | None, _option("PIXELS|native", "The longer side to work at, or the images' scale.")
    ] = None,
    preset: Annotated[str | None, _option("NAME", "The method, if not the default one.")] = None,
    overwrite: Annotated[
        bool, _option(None, "Replace a config that was edited.", "--overwrite")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Write a config for your own images and masks."""
    from ilcseg.executor import Executor
    from ilcseg.workflows import init as workflow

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
    request = workflow.Request(
        images, masks, output, given, ignore or (), preset, working_size, overwrite
    )
    with Executor(jobs) as executor:
        print(workflow.init(request, executor))


@app.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="ig02, voc2007, stanford or make3d.")],
    data: Annotated[
        Path, typer.Option("--data", metavar="DIR", help="The set is unpacked to DIR/NAME.")
    ] = Path("data"),
    mirror: Annotated[
        str | None, _option("URL", "A web folder with the same archives, in place of their hosts.")
    ] = None,
) -> None:
    """Fetch a public data set, and print its folder."""
    from ilcseg.workflows import download as workflow

    print(workflow.download(name, data.expanduser(), mirror))
