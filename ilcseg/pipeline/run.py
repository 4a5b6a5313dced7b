"""Every stage that is not up to date."""

import logging
from contextlib import nullcontext
from pathlib import Path

from ilcseg.evaluation.metrics import Metrics
from ilcseg.io.artifacts import UnreadableArtifact
from ilcseg.io.locks import lock_file
from ilcseg.pipeline.evaluate import evaluate, result_paths
from ilcseg.pipeline.ownership import check_free
from ilcseg.pipeline.segment import segment
from ilcseg.pipeline.workspace import Workspace

log = logging.getLogger("ilcseg")


def run(workspace: Workspace) -> Metrics:
    """Leave model.h5, metrics.json and report.html in the work folder."""
    with workspace.lock():
        workspace.fingerprint("segment")  # Missing test files are found before the long work.
        check_free([*map(workspace.path, workspace.inputs), *result_paths(workspace.folder)])
        update(workspace, "model")
        update(workspace, "segment")
        return evaluate(workspace)


def update(workspace: Workspace, kind: str) -> None:
    """Make an artifact unless it is up to date and whole, after those that it needs."""
    path = workspace.path(kind)
    # Those who share a cache wait for each other, so each file is made once. Locks are always
    # taken from later kinds to earlier ones, so no two can wait for each other.
    shared = path.parent != workspace.folder
    with lock_file(path) if shared else nullcontext():
        if workspace.holds(kind):
            return
        try:
            workspace.read(kind)
        except UnreadableArtifact as error:
            check_free([path])
            if path.exists():
                log.info("%s; making it again", error.problem)
        else:
            log.info("%s: up to date", kind)
            return
        for earlier in workspace.inputs[kind]:
            update(workspace, earlier)
        if kind in workspace.stages:
            make(workspace, kind)
        elif kind == "segment":
            segment(workspace)
        elif not workspace.holds(kind):  # The last stage of training writes the model too.
            workspace.publish()


def make(workspace: Workspace, stage: str) -> Path:
    """Run one stage of training."""
    if workspace.is_taught:
        from ilcseg.pipeline.teaching import teach  # It runs work folders of its own.

        return teach(workspace)
    return workspace.make(stage)
