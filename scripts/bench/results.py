"""Timing side by side, and the tables in which sections answer."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from ilcseg.arrays import Array
from ilcseg.evaluation.table import Table

_ROUNDS = 3


def side_by_side(
    contestants: Mapping[Hashable, Callable[[Array], object]], images: Sequence[Array]
) -> dict[Hashable, float]:
    """Median milliseconds an image. They take turns, so a busy spell slows them all alike."""
    times: dict[Hashable, list[float]] = {name: [] for name in contestants}
    for function in contestants.values():
        function(images[-1])  # Loads the compiled code.
    for turn in range(_ROUNDS):
        for name, function in contestants.items():
            for rgb in images[turn::_ROUNDS]:
                start = time.perf_counter()
                function(rgb)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(values) for name, values in times.items()}


@dataclass(frozen=True)
class Ratio:
    """`first / second`, which should reach `required`, or with `at_most` stay within it."""

    name: str
    first: float
    second: float
    unit: str
    required: float
    goal: float | None = None
    at_most: bool = False

    def cells(self) -> list[str]:
        value = self.first / self.second
        met = value <= self.required if self.at_most else value >= self.required
        return [
            self.name,
            f"{_rounded(self.first)} / {_rounded(self.second)} {self.unit}",
            f"{value:.2f}×",
            f"{'at most' if self.at_most else 'at least'} {self.required:g}×",
            f"{self.goal:g}×" if self.goal else "",
            "yes" if met else "NO",
        ]


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def ratio_table(title: str, ratios: Sequence[Ratio], *notes: str) -> str:
    header = ["measured side by side", "figures", "ratio", "required", "goal", "met"]
    return Table(header, [ratio.cells() for ratio in ratios]).markdown(title, notes)
