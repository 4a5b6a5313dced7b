"""A table of text cells, written as plain text, Markdown or LaTeX."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat

from ilcseg.io.spreadsheet import as_text

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "×": r"$\times$",
    }
)


def percent(share: float, signed: bool = False) -> str:
    return "n/a" if math.isnan(share) else f"{100 * share:{'+' if signed else ''}z.1f}"


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: How many columns, from the left, hold names. The others hold figures, set flush right.
    names: int = 1

    def _aligned(self, escape: Callable[[str], str]) -> list[list[str]]:
        cells = [[escape(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        return [
            [
                cell.ljust(width) if column < self.names else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            for row in cells
        ]

    def text(self) -> str:
        return "\n".join("  ".join(row).rstrip() for row in self._aligned(_one_line))

    def csv(self) -> str:
        text = io.StringIO(newline="")
        csv.writer(text).writerows(
            [*map(as_text, row[:names]), *row[names:]]
            for row, names in [(self.header, len(self.header)), *zip(self.rows, repeat(self.names))]
        )
        return text.getvalue()

    def markdown(self, title: str, notes: Sequence[str]) -> str:
        header, *rows = self._aligned(_markdown)
        rule = [
            "-" * (len(cell) - 1) + ("-" if column < self.names else ":")
            for column, cell in enumerate(header)
        ]
        body = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n\n".join([f"**{_markdown(title)}**", body, *map(_markdown, notes)]) + "\n"

    def latex(self, title: str, notes: Sequence[str]) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._aligned(_latex))
        columns = "l" * self.names + "r" * (len(self.header) - self.names)
        lines = [
            r"% Needs \usepackage{adjustbox}.",
            r"\begin{table*}",
            r"\centering",
            r"\begin{adjustbox}{max width=\textwidth, max totalheight=0.8\textheight}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            rf"\caption{{{_latex(' '.join([f'{title}.', *notes]))}}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"
