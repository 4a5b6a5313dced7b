"""Training from Python."""

from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from tempfile import TemporaryDirectory
from typing import Any

from ilcseg.datasets import open_dataset
from ilcseg.methods import load_config
from ilcseg.model import Model
from ilcseg.paths import expanded
from ilcseg.pipeline.fit import delivered, fit
from ilcseg.pipeline.run import update
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor


def train(
    config: str | PathLike[str] | Mapping[str, Any],
    *,
    data: str | PathLike[str] | None = None,
    workdir: str | PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train on a config's training split.

    `config` is a YAML file, a shipped config's name, or a dict laid out like such a file.
    `overrides` has dotted keys, as in `{"codebook.kind": "hkm"}`. With a `workdir`, stages that are
    up to date there are skipped, and model.h5 is left in it. Without one, nothing is left.
    """
    settings = load_config(config, overrides or {}, data)
    with Executor(jobs, scheduler) as executor, ExitStack() as cleanup:
        if workdir is None and settings.data.unlabelled is None:
            return fit(settings, delivered(open_dataset(settings.data, executor.threads)), executor)
        if workdir is None:  # A teacher's labels are files.
            workdir = cleanup.enter_context(TemporaryDirectory(prefix="ilcseg-"))
        workspace = Workspace(settings, expanded(workdir), executor)
        with workspace.lock():
            update(workspace, "model")
            return workspace.model()
