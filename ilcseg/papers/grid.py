"""The 24 set-ups of Tables 1 and 2. Each has its own folder, and all share one set of caches."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Generic

from ilcseg.arrays import Result
from ilcseg.errors import InputError
from ilcseg.methods import with_values
from ilcseg.methods.protocol import Config
from ilcseg.papers.layouts import BINS, CLASSIFIERS, CODEBOOKS, DESCRIPTORS, Outcome, Row
from ilcseg.pipeline.evaluate import evaluate
from ilcseg.pipeline.run import update
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")

# In this order, the rows that need one set of word maps come together, while it is still in the
# system's file cache, and each cascade follows its first level.
ROWS = tuple(Row(*parts) for parts in product(DESCRIPTORS, CODEBOOKS, BINS, CLASSIFIERS))


def choose_rows(patterns: Sequence[str]) -> list[Row]:
    """The rows that have all the words of some pattern, such as `erf-cascade`. None means all."""
    chosen: set[Row] = set() if patterns else set(ROWS)
    for pattern in ",".join(patterns).split(",") if patterns else ():
        words = set(pattern.strip().lower().split("-"))
        matching = {row for row in ROWS if words <= set(row)}
        if not matching:
            parts = ", ".join(map("|".join, (DESCRIPTORS, CODEBOOKS, BINS, CLASSIFIERS)))
            raise InputError(
                f"--rows {pattern!r} matches no row; join with '-' at most one of each of {parts}"
            )
        chosen |= matching
    return [row for row in ROWS if row in chosen]


def variant(
    config: Config, folder: Path, name: str, changes: Mapping[str, Any], executor: Executor
) -> Workspace:
    """A workspace under `folder` for a changed config, with its caches in `folder` itself."""
    changed = with_values(config, {"data.calibrate_areas": False, **changes})  # No table has areas.
    return Workspace(changed, folder / "rows" / name, executor, cache=folder)


def row_workspace(config: Config, folder: Path, row: Row, executor: Executor) -> Workspace:
    changes = {
        "features.descriptors": [row.descriptor],
        "codebook.kind": row.codebook,
        "classifier.bins": [2, 2] if row.bins == "bins" else [1, 1],
        "cascade.enabled": row.classifier == "cascade",
    }
    return variant(config, folder, row.name, changes, executor)


def evaluate_variant(workspace: Workspace) -> Outcome:
    """Unlike `run`, this leaves a finished row's model unread, so resuming is quick."""
    with workspace.lock():
        update(workspace, "segment")
        return Outcome(evaluate(workspace), workspace.read("segment").meta["model"])


def run_grid(base: Workspace, rows: Sequence[Row], jobs: int | None) -> dict[Row, Outcome]:
    """The outcomes of these rows, and of any others that are already finished and up to date."""
    outcomes = map_rows(evaluate_variant, base, rows, jobs)
    for row in ROWS:
        workspace = row_workspace(base.config, base.folder, row, base.executor)
        if row not in outcomes and workspace.is_current("segment"):
            outcomes[row] = evaluate_variant(workspace)
    return outcomes


def map_rows(
    function: Callable[[Workspace], Result], base: Workspace, rows: Sequence[Row], jobs: int | None
) -> dict[Row, Result]:
    """Here, one row at a time has all the cores and memory. On a cluster, each row is a task."""
    if base.executor.scheduler:
        # Rows with different codebooks come first, so that workers don't wait for each other.
        rows = sorted(rows, key=lambda row: (CLASSIFIERS.index(row.classifier), row.bins))
        task = _RowTask(function, base.config, base.folder.resolve(), jobs)
        return dict(zip(rows, base.executor.map(_RowTask.run, rows, task, "rows"), strict=True))
    results = {}
    for number, row in enumerate(rows, 1):
        log.info("row %d of %d: %s", number, len(rows), row.name)
        results[row] = function(row_workspace(base.config, base.folder, row, base.executor))
    return results


@dataclass(frozen=True)
class _RowTask(Generic[Result]):
    function: Callable[[Workspace], Result]
    config: Config
    folder: Path
    jobs: int | None

    def run(self, row: Row) -> Result:
        with Executor(self.jobs) as executor:
            return self.function(row_workspace(self.config, self.folder, row, executor))
