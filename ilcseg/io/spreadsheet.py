"""CSV files in which users' names stay text when a spreadsheet opens them."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

Cell = str | int | float


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if it would be taken for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Names for columns. One that is reserved, or came before, gets a number: `file_2`."""
    names, taken = list(map(as_text, names)), set(reserved)
    wanted = set(names)
    for place, name in enumerate(names):
        number = 1
        while names[place] in taken or (number > 1 and names[place] in wanted):
            number += 1
            names[place] = f"{name}_{number}"
        taken.add(names[place])
    return names


@contextmanager
def writing_table(path: Path, header: Iterable[str]) -> Iterator[Callable[[Iterable[Cell]], None]]:
    """Gives the function that adds a row."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)

        def add(row: Iterable[Cell]) -> None:
            table.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)

        add(header)
        yield add
