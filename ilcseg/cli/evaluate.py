"""The command that scores a model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ilcseg.cli import data
from ilcseg.cli.app import command
from ilcseg.cli.options import Work
from ilcseg.errors import InputError


@command
def evaluate(
    source: Annotated[
        Path,
        typer.Argument(metavar="MODEL|CONFIG", help="A model.h5, or the config of a work folder."),
    ],
    images: Annotated[
        Path | None, typer.Argument(metavar="[IMAGES]", help="The folder of images, or one image.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Argument(metavar="[LABELS]", help="The folder of masks or shapes, or one file."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "--output", "-o", metavar="OUT", help="The folder for the results."),
    ] = None,
    scale: Annotated[
        Literal["fit", "native"] | None,
        typer.Option(
            metavar="fit|native", help="For images of another size; see `ilcseg segment --help`."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Score images whose colours or units don't fit the model."),
    ] = False,
    ignore: data.Ignore = None,
    unpainted: data.Unpainted = None,
    no_mask: data.NoMask = None,
    roi: data.Roi = None,
    mask_suffix: data.MaskSuffix = None,
    mask_folder: data.MaskFolder = None,
    several_masks: data.SeveralMasks = None,
    mask_kind: data.Kind = None,
    masks_drawn: data.MasksDrawn = None,
    class_field: data.ClassField = None,
    line_width: data.LineWidth = None,
    empty_planes: data.EmptyPlanes = None,
    *,
    work: Work,
) -> None:
    """Score a model on labelled images.

    `evaluate MODEL IMAGES LABELS -o OUT` trains nothing, and reads labels as `init` does.
    `evaluate CONFIG` is the stage that scores what `segment CONFIG` made. Both print a table, and
    write metrics.json, per-image.csv and report.html.
    """
    given = data.data_keys(locals())
    if not (images or out or given or ignore or scale or force or source.suffix.lower() == ".h5"):
        with work.open(source) as workspace:
            from ilcseg.pipeline.evaluate import evaluate

            with workspace.lock():
                print(evaluate(workspace).table())
        return
    if not (images and labels and out) or source.suffix.lower() in (".yaml", ".yml"):
        raise InputError("give a config alone, or: ilcseg evaluate MODEL IMAGES LABELS -o OUT")
    if work.data or work.workdir:
        raise InputError("--data and --workdir go with a config, and a model needs neither")

    from ilcseg.batch.models import load_with
    from ilcseg.pipeline.evaluate import evaluate_model
    from ilcseg.runtime.executor import Executor
    from ilcseg.survey import open_labelled

    model = load_with(source, work.overrides or ())
    with Executor(work.jobs, work.scheduler) as executor:
        dataset = open_labelled(images, labels, model, executor, given, ignore or ())
        print(evaluate_model(model, dataset, out, executor, scale, force).table())
