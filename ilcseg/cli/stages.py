"""The commands that run stages."""

import logging

from ilcseg.cli.app import command
from ilcseg.cli.options import (
    ConfigArgument,
    Data,
    Jobs,
    Overrides,
    Scheduler,
    Workdir,
    open_workspace,
)

log = logging.getLogger("ilcseg")


@command
def run(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train and evaluate, skipping what is up to date.

    Leaves model.h5, metrics.json and report.html in the work folder.
    """
    with open_workspace(config, data, workdir, overrides, jobs, scheduler) as workspace:
        from ilcseg.workflows.run import run

        print(run(workspace).table())


@command
def extract(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Stage 1: describe the training images."""
    with open_workspace(config, data, workdir, overrides, jobs, scheduler) as workspace:
        from ilcseg.stages.extract import extract

        with workspace.lock():
            print(extract(workspace))


@command
def codebook(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Stage 2: learn the visual words."""
    with open_workspace(config, data, workdir, overrides, jobs, scheduler) as workspace:
        from ilcseg.stages.codebook import codebook

        with workspace.lock():
            print(codebook(workspace))


@command
def train(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
) -> None:
    """Stage 3: fit the classifier.

    Writes model.h5, unless the config has a cascade.
    """
    with open_workspace(config, data, workdir, overrides, jobs) as workspace:
        from ilcseg.stages.train import train

        with workspace.lock():
            print(train(workspace))
        if workspace.last_stage == "cascade":
            log.info("this config has a cascade, so `ilcseg cascade` writes its model.h5")


@command
def cascade(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
) -> None:
    """Stage 4: add the cascade's levels, if the config has one.

    Writes model.h5.
    """
    with open_workspace(config, data, workdir, overrides, jobs) as workspace:
        from ilcseg.stages.cascade import cascade

        if workspace.last_stage != "cascade":
            log.info("nothing to do: this config has no cascade, so `ilcseg train` writes model.h5")
            return
        with workspace.lock():
            print(cascade(workspace))


@command
def evaluate(
    config: ConfigArgument,
    data: Data = None,
    workdir: Workdir = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
) -> None:
    """Stage 6: score what `segment CONFIG`, stage 5, made.

    Prints a table, and writes metrics.json and report.html.
    """
    with open_workspace(config, data, workdir, overrides, jobs) as workspace:
        from ilcseg.stages.evaluate import evaluate

        with workspace.lock():
            print(evaluate(workspace).table())
