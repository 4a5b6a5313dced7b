"""`ilcseg segment`: of the user's files, or of a config's test images."""

import logging
import mimetypes
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ilcseg.batch.options import BatchOptions
from ilcseg.cli.app import command
from ilcseg.cli.options import Work
from ilcseg.errors import InputError

if TYPE_CHECKING:
    from ilcseg.batch.outcome import Outcome

log = logging.getLogger("ilcseg")

_HDF5_SIGNATURE = b"\x89HDF"


@command
def segment(
    source: Annotated[
        Path,
        typer.Argument(metavar="CONFIG|MODEL", help="A model file, or the config that trained it."),
    ],
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Images, folders of images, or video files."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "--output",
            "-o",
            metavar="DIR",
            help="The folder for the results. Needed with INPUT.",
        ),
    ] = None,
    *,
    options: BatchOptions,
    work: Work,
) -> None:
    """Write a mask for each image or video frame.

    The masks are palette PNGs, or TIFFs for maps and stacks, in subfolders like the input's.
    Running again does only what is left. With a CONFIG and no INPUT this is a stage: it segments
    the test images for `evaluate`.
    """
    is_model = _is_model(source)
    if not is_model and (inputs or out):
        _refuse_input_as_source(source)
    if not inputs:
        if is_model or out or options != BatchOptions():
            raise InputError(f"give something to segment: ilcseg segment {source} INPUT... -o OUT")
        with work.open(source) as workspace:
            from ilcseg.pipeline.segment import segment as stage

            with workspace.lock():
                print(stage(workspace))
        return
    if out is None:
        raise InputError("give the folder for the results, with -o OUT")
    if is_model and (work.data or work.workdir):
        raise InputError("--data and --workdir go with a config, and a model needs neither")

    from ilcseg.batch.models import load_with, model_of
    from ilcseg.batch.run import segment_files
    from ilcseg.runtime.executor import Executor

    with ExitStack() as stack:
        if is_model:
            model = load_with(source, work.overrides or ())
            executor = stack.enter_context(Executor(work.jobs, work.scheduler))
        else:
            workspace = stack.enter_context(work.open(source))
            executor = workspace.executor
            model = model_of(
                workspace,
                work.overrides or (),
                lambda kept: Work(work.data, work.workdir, kept).open(source),
            )
        outcome = segment_files(model, inputs, out, options, executor)
    _report(outcome)


def _is_model(path: Path) -> bool:
    """By its name too, so that a missing or damaged model is not reported as a config."""
    if path.suffix.lower() in (".h5", ".hdf5"):
        return True
    try:
        with path.open("rb") as file:
            return file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE
    except OSError:
        return False


def _refuse_input_as_source(source: Path) -> None:
    """The model was left out, or put after the images, or its work folder was given."""
    from ilcseg.config.loading import shipped_configs

    if str(source) in shipped_configs():
        return
    if source.is_dir() and (source / "model.h5").exists():
        raise InputError(f"{source} is a work folder; give its model, {source / 'model.h5'}")
    if source.is_dir() or (mimetypes.guess_type(source)[0] or "").startswith(("image", "video")):
        raise InputError(
            f"{source} is not a model or config, which comes first: "
            "ilcseg segment MODEL INPUT... -o OUT"
        )


def _report(outcome: "Outcome") -> None:
    for problem in outcome.failures.values():
        log.error("%s", problem)
    print(outcome.summary())
    if outcome.failures:
        raise typer.Exit(1)
