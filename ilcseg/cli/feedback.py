"""The command that updates a model from an operator's marks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ilcseg.cli.app import command


@command
def feedback(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model of the preset scenes.")],
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image that you mark.")],
    output: Annotated[
        Path,
        typer.Option("--output", "--out", "-o", metavar="NEW_MODEL", help="The model to write."),
    ],
    points: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[X,Y=CLASS]...",
            help="The true class at a pixel, as in 20,10=sky. 0,0 is the top left.",
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A partial mask in the classes' values or colours. Anything else is unmarked.",
        ),
    ] = None,
    zero: Annotated[
        Literal["class", "unmarked"] | None,
        typer.Option(
            metavar="class|unmarked", help="What 0 means in the mask, if a class has that value."
        ),
    ] = None,
    weight: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Each marked region counts as N training regions.  "
            "[default: 1% of the training regions]",
        ),
    ] = None,
    scale: Annotated[
        Literal["fit", "native"] | None,
        typer.Option(
            metavar="fit|native", help="For an image of another size; see `ilcseg segment --help`."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Take an image whose colours or units don't fit the model."),
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace NEW_MODEL if it exists.")
    ] = False,
) -> None:
    """Update a scenes model from regions that you confirm or correct.

    It needs no training images, and MODEL stays as it is.
    """
    from ilcseg.feedback import feedback as give_feedback

    result = give_feedback(
        model,
        image,
        output,
        points or (),
        mask,
        zero=zero,
        weight=weight,
        scale=scale,
        force=force,
        overwrite=overwrite,
    )
    print(result.table())
    print(f"Wrote {output}")
