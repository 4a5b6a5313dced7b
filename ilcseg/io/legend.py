"""The classes, and how masks show them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Legend:
    names: tuple[str, ...]
    #: What each class is in an index mask, both the training masks and the ones written.
    values: tuple[int, ...]
    colours: tuple[tuple[int, int, int], ...]
