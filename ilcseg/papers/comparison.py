"""A table that sets our figures against a paper's, written as Markdown, CSV and LaTeX."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ilcseg.evaluation.table import Table
from ilcseg.pipeline.ownership import write_files


@dataclass(frozen=True)
class Line:
    """One line of the paper's table. A figure is None if it wasn't run, NaN if it can't exist."""

    names: Mapping[str, str]
    ours: Sequence[float | None]
    paper: Sequence[float]
    #: What else there is to say about our run, such as its number of words.
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    #: The files' name, without a suffix.
    stem: str
    title: str
    columns: Sequence[str]
    lines: Sequence[Line]
    notes: Sequence[str]

    def table(self) -> Table:
        """Each line becomes three: ours, the paper's and the difference."""
        rows = []
        for line in self.lines:
            differences = [
                None if ours is None else round(ours, 1) - round(paper, 1)
                for ours, paper in zip(line.ours, line.paper, strict=True)
            ]
            names, blanks = line.names.values(), [""] * len(line.facts)
            rows += [
                [*names, "ours", *map(_figure, line.ours), *line.facts.values()],
                [*names, "paper", *map(_figure, line.paper), *blanks],
                [*names, "difference", *(_figure(value, "+") for value in differences), *blanks],
            ]
        first = self.lines[0]
        header = [*first.names, "source", *self.columns, *first.facts]
        return Table(header, rows, names=len(first.names) + 1)

    def markdown(self) -> str:
        return self.table().markdown(self.title, self.notes)

    def write(self, folder: Path) -> list[Path]:
        table = self.table()
        paths = [folder / f"{self.stem}.{suffix}" for suffix in ("md", "tex", "csv")]
        # CSV has no caption, so every row carries it. It starts with the title, which is ours, so
        # no spreadsheet takes a user's text for a formula.
        caption = " ".join([f"{self.title}.", *self.notes])
        rows = io.StringIO(newline="")
        csv.writer(rows).writerows(
            [[*table.header, "caption"], *([*row, caption] for row in table.rows)]
        )
        texts = self.markdown(), table.latex(self.title, self.notes), rows.getvalue()
        write_files(
            {path: text.encode(errors="replace") for path, text in zip(paths, texts, strict=True)}
        )
        return paths


def _figure(value: float | None, sign: str = "") -> str:
    if value is None:
        return ""
    return "n/a" if math.isnan(value) else f"{value:{sign}z.1f}"
