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

    @property
    def shape(self) -> tuple[int, int]:
        """Its height and width, without reading its pixels."""

    def image(self) -> Array:
        """The picture: (H, W, channels) uint8, three colours and then any other bands."""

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

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def image(self) -> Array:
        return self.pixels

    def labels(self) -> Array:
        return self.truth

    def drawn_regions(self) -> None:
        return None
