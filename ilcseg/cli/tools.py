"""The commands that take no config."""

from pathlib import Path
from typing import Annotated

import typer

from ilcseg.cli.app import app


@app.command()
def info(
    artifact: Annotated[
        Path, typer.Argument(metavar="ARTIFACT", help="A model, or any .h5 file of a work folder.")
    ],
) -> None:
    """Check a model or another artifact, and describe it."""
    from ilcseg.workflows.info import info

    print(info(artifact))
