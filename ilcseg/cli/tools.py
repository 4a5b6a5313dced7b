"""The commands that take no config."""

from pathlib import Path
from typing import Annotated

import typer

from ilcseg.cli.app import command
from ilcseg.cli.options import Jobs


@command
def info(
    artifact: Annotated[
        Path, typer.Argument(metavar="ARTIFACT", help="A model, or any .h5 file of a work folder.")
    ],
) -> None:
    """Check and describe a model, or another .h5 file of ilcseg's."""
    from ilcseg.pipeline.info import info

    print(info(artifact))


@command
def demo(
    workdir: Annotated[
        Path, typer.Option("--workdir", metavar="DIR", help="Where the images and results go.")
    ] = Path("work/demo"),
    jobs: Jobs = None,
) -> None:
    """Train, segment and evaluate on generated images, offline."""
    from ilcseg.demo import demo
    from ilcseg.runtime.executor import Executor

    with Executor(jobs) as executor:
        print(demo(workdir, executor))
