"""Runs a paper's experiments, and writes its tables with our figures beside its own."""

import logging
from collections.abc import Callable, Sequence

from ilcseg.errors import InputError
from ilcseg.papers import layouts
from ilcseg.papers.comparison import Comparison
from ilcseg.papers.costs import measure_costs
from ilcseg.papers.grid import choose_rows, evaluate_variant, run_grid, variant
from ilcseg.pipeline.workspace import Workspace

log = logging.getLogger("ilcseg")

_Work = Callable[[], list[Comparison]]

_ACCURACY_TABLES = {"graz02": layouts.table1, "voc2007": layouts.table2}


def tables(
    workspace: Workspace, rows: Sequence[str] = (), costs: bool = False, jobs: int | None = None
) -> list[Comparison]:
    """Write the tables of the workspace's data into its folder.

    `rows` are patterns for `choose_rows`, and `jobs` the cores for a row on a cluster's worker.
    """
    paper = _PAPERS.get(workspace.config.preset)
    if paper is None:
        raise _no_table()
    make = paper(workspace, rows, costs, jobs)
    with workspace.lock():
        workspace.fingerprint("segment")  # Missing test files are found before the long work.
        comparisons = make()
        for comparison in comparisons:
            log.info("wrote %s", ", ".join(map(str, comparison.write(workspace.folder))))
    return comparisons


def _aldavert(base: Workspace, rows: Sequence[str], costs: bool, jobs: int | None) -> _Work:
    layout = base.config.data.layout
    if layout not in _ACCURACY_TABLES:
        raise _no_table()
    _check_options(layout, rows, costs, has_rows=not costs)
    if costs:
        return lambda: measure_costs(base, jobs)
    chosen, table = choose_rows(rows), _ACCURACY_TABLES[layout]
    return lambda: [table(run_grid(base, chosen, jobs), [base.dataset.description])]


def _bouachir(base: Workspace, rows: Sequence[str], costs: bool, jobs: int | None) -> _Work:
    if set(base.dataset.legend.names) != set(layouts.published()["scenes"]["classes"]):
        raise _no_table()
    _check_options(base.config.data.layout, rows, costs, has_rows=False)
    return lambda: [_scenes_table(base, colour) for colour in (False, True)]


#: For each preset that has a paper: checks the request, and gives the work to do.
_PAPERS = {"ilc": _aldavert, "scenes": _bouachir}


def _no_table() -> InputError:
    return InputError(
        "the papers have no table for this config's method and data; start from graz02, "
        "voc2007 or scenes, or score this config with `ilcseg run`"
    )


def _check_options(layout: str, rows: Sequence[str], costs: bool, has_rows: bool) -> None:
    if costs and layout != "graz02":
        raise InputError("--costs is Table 3, which is timed on GRAZ-02; give the config graz02")
    if rows and not has_rows:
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
    return layouts.scenes_table(evaluate_variant(workspace).metrics, colour, notes)
