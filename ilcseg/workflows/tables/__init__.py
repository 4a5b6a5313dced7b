"""Runs a paper's experiments, and writes its tables with our figures beside its own."""

import logging
from collections.abc import Sequence

from ilcseg.config import DenseConfig
from ilcseg.errors import InputError
from ilcseg.reports import papers
from ilcseg.reports.comparison import Comparison
from ilcseg.stages.workspace import Workspace
from ilcseg.workflows.tables.costs import measure_costs
from ilcseg.workflows.tables.grid import choose_rows, evaluate_variant, run_grid, variant

log = logging.getLogger("ilcseg")

_ACCURACY_TABLES = {"graz02": papers.table1, "voc2007": papers.table2}


def tables(
    workspace: Workspace, rows: Sequence[str] = (), costs: bool = False, jobs: int | None = None
) -> list[Comparison]:
    """Write the tables of the workspace's data into its folder.

    `rows` are patterns for `choose_rows`, and `jobs` the cores for a row on a cluster's worker.
    """
    _check(workspace, rows, costs)
    chosen = choose_rows(rows)
    with workspace.lock():
        workspace.fingerprint("segment")  # Missing test files are found before the long work.
        notes = [workspace.dataset.description]
        if not isinstance(workspace.config, DenseConfig):
            comparisons = [_scenes_table(workspace, colour) for colour in (False, True)]
        elif costs:
            comparisons = measure_costs(workspace, jobs)
        else:
            layout = _ACCURACY_TABLES[workspace.config.data.layout]
            comparisons = [layout(run_grid(workspace, chosen, jobs), notes)]
        for comparison in comparisons:
            log.info("wrote %s", ", ".join(map(str, comparison.write(workspace.folder))))
    return comparisons


def _check(workspace: Workspace, rows: Sequence[str], costs: bool) -> None:
    config = workspace.config
    if isinstance(config, DenseConfig):
        faithful = config.data.layout in _ACCURACY_TABLES and config.classifier.loss != "joint"
    else:
        faithful = set(workspace.dataset.legend.names) == set(
            papers.published()["scenes"]["classes"]
        )
    if not faithful:
        raise InputError(
            "the papers have no table for this config's method and data; start from graz02, "
            "voc2007 or scenes, or score this config with `ilcseg run`"
        )
    if costs and config.data.layout != "graz02":
        raise InputError("--costs is Table 3, which is timed on GRAZ-02; give the config graz02")
    if rows and (costs or not isinstance(config, DenseConfig)):
        raise InputError("--rows chooses among the rows of Tables 1 and 2; leave it out here")


def _scenes_table(base: Workspace, colour: bool) -> Comparison:
    name = "with-colour" if colour else "without-colour"
    workspace = variant(base.config, base.folder, name, {"features.colour": colour}, base.executor)
    settings = workspace.config.model_dump()
    method = (
        f"Classifier: {settings['classifier']['kind'].replace('_', ' ')}, trained on "
        f"{settings['regions']['train_on']} regions, with {settings['codebook']['words']} words."
    )
    notes = [method, base.dataset.description]
    return papers.scenes_table(evaluate_variant(workspace).metrics, colour, notes)
