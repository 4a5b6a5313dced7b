"""Names for the types that every layer passes around."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
# What an artifact stores: plain numeric arrays by name, with "/" between groups.
Arrays = dict[str, Array]

# The label of a pixel whose class nobody gave.
VOID = -1

Item = TypeVar("Item")
Result = TypeVar("Result")


class Parallel(Protocol):
    """Applies a function to items, on any number of threads, and keeps their order."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> list[Result]: ...


def group(arrays: Arrays, name: str) -> Arrays:
    """The arrays under `name/`, without that prefix."""
    prefix = f"{name}/"
    return {key[len(prefix) :]: value for key, value in arrays.items() if key.startswith(prefix)}


def under(name: str, arrays: Arrays) -> Arrays:
    """The reverse of `group`."""
    return {f"{name}/{key}": value for key, value in arrays.items()}
