"""The command that reproduces the papers' tables."""

from typing import Annotated

import typer

from ilcseg.cli.app import command
from ilcseg.cli.options import (
    ConfigArgument,
    Work,
)


@command
def tables(
    config: ConfigArgument,
    rows: Annotated[
        list[str] | None,
        typer.Option(
            "--rows",
            metavar="WORDS",
            help="Run only the rows of Table 1 or 2 that have all these words, as in erf-cascade: "
            "surf, ihog or isc; hkm or erf; nobins or bins; linear or cascade. Repeatable.",
        ),
    ] = None,
    costs: Annotated[
        bool,
        typer.Option("--costs", help="Time Table 3 and the paper's other costs, for graz02."),
    ] = False,
    *,
    work: Work,
) -> None:
    """Reproduce a paper's tables, with its figures beside ours.

    graz02 gives Table 1, voc2007 Table 2, and scenes Tables I and II. They are printed, and saved
    in the work folder as Markdown, CSV and LaTeX. Finished rows are kept, so after an interruption
    the same command carries on.
    """
    with work.open(config) as workspace:
        from ilcseg.papers import tables

        comparisons = tables(workspace, rows or (), costs, work.jobs)
        print("\n".join(comparison.markdown() for comparison in comparisons), end="")
