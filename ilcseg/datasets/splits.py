"""Divides images between training and testing, the same way on every machine."""

from collections.abc import Sequence
from pathlib import Path

from ilcseg.arrays import Item
from ilcseg.errors import InputError
from ilcseg.io.listing import read_list


def spread(items: Sequence[Item], share: float) -> list[Item]:
    """That share of the items, evenly spaced from the first: at least one, but never all."""
    count = min(max(round(share * len(items)), 1), len(items) - 1) if share else 0
    return [items[step * len(items) // count] for step in range(count)]


def read_split(train_list: Path, test_list: Path) -> tuple[list[str], list[str]]:
    """The names in two list files, each once. A name in both would leak into the test."""
    train, test = (list(dict.fromkeys(read_list(path))) for path in (train_list, test_list))
    if both := set(train) & set(test):
        raise InputError(f"{test_list}: {min(both)} is in {train_list.name} too; keep it in one")
    return train, test
