"""The arguments and options that commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ilcseg.pipeline.workspace import Workspace

ConfigArgument = Annotated[
    Path,
    typer.Argument(
        metavar="CONFIG", help="A YAML file, or the name of a shipped config, such as graz02."
    ),
]
Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data's folder, in place of the config's."),
]
Workdir = Annotated[
    Path | None,
    typer.Option(
        "--workdir",
        metavar="DIR",
        help="Where the model, results and caches go.  [default: work/<name of the config>]",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a config value, as in codebook.kind=hkm. Repeatable.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use.  [default: all]"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on this Dask cluster, whose workers see the same files at the same paths.",
    ),
]


@dataclass(frozen=True)
class Work:
    """The options of every command that works on a config."""

    data: Data = None
    workdir: Workdir = None
    overrides: Overrides = None
    jobs: Jobs = None
    scheduler: Scheduler = None

    @contextmanager
    def open(self, config: Path) -> Iterator["Workspace"]:
        from ilcseg.methods import load_config

        # Before the heavy imports, so that a typing mistake is reported at once.
        settings = load_config(config, self.overrides or (), self.data)

        from ilcseg.pipeline.workspace import Workspace
        from ilcseg.runtime.executor import Executor

        with Executor(self.jobs, self.scheduler) as executor:
            yield Workspace(settings, self.workdir or Path("work", config.stem), executor)
