"""The command that takes corrected predictions into a training set."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ilcseg.cli.app import command

log = logging.getLogger("ilcseg")


@command
def adopt(
    out: Annotated[
        Path,
        typer.Argument(metavar="OUT", help="A folder that `segment` wrote, and you corrected."),
    ],
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="The YAML file that `init` wrote.")
    ],
) -> None:
    """Add corrected masks or shapes to a config's training images.

    They are copied with their images into a folder beside CONFIG, which is changed to name that
    folder. Predictions that you did not change are left out.
    """
    from ilcseg.batch.adopt import adopt as take_corrections

    adoption = take_corrections(out, config)
    for failure in adoption.failures:
        log.error("%s", failure)
    print(adoption.summary())
    if adoption.new:
        print(f"Train on them with: ilcseg run {shlex.quote(str(config))}")
    if adoption.failures:
        raise typer.Exit(1)
