"""The CSV files of each class's share of a picture."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ilcseg.io.spreadsheet import as_text

Cell = str | int | float


@contextmanager
def writing_table(path: Path, header: Sequence[str]) -> Iterator[Callable[[Sequence[Cell]], None]]:
    """Gives the function that adds a row."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)

        def add(row: Sequence[Cell]) -> None:
            table.writerow(map(_formatted, row))

        add(header)
        yield add


def _formatted(cell: Cell) -> str:
    if isinstance(cell, str):
        return as_text(cell)
    return f"{cell:.8f}" if isinstance(cell, float) else str(cell)
