"""What a trainer learns from. A sample hides whether its pixels lie in files or in memory."""

from dataclasses import dataclass
from typing import Protocol

from ilcseg.arrays import Array


class Sample(Protocol):
    """One labelled image. It reads its pixels when asked, so it is small, and it pickles."""

    @property
    def name(self) -> str:
        """For messages."""

    @property
    def marks(self) -> int | None:
        """The one class that its labels mark, or None if they mark every class.

        With one, the other pixels read as class 0, but say only "not this class".
        """

    def image(self) -> Array:
        """(H, W, 3) uint8."""

    def labels(self) -> Array:
        """(H, W) int16 classes, with VOID where unlabelled."""

    def drawn_regions(self) -> Array | None:
        """The (H, W) numbers of the regions that the labellers drew, if they are known."""


@dataclass(frozen=True, eq=False)
class ArraySample:
    name: str
    pixels: Array
    truth: Array
    marks: int | None = None

    def image(self) -> Array:
        return self.pixels

    def labels(self) -> Array:
        return self.truth

    def drawn_regions(self) -> None:
        return None
