"""An image at the scale that a model works at."""

from typing import NamedTuple

from ilcseg.arrays import Array
from ilcseg.imaging.grid import cell_means


class Place(NamedTuple):
    """Where a tile begins in its whole image, and the size of that image."""

    top: float
    left: float
    height: float
    width: float


class Picture:
    """Descriptors, regions and enlarging all want its cells' colours, so it keeps them."""

    def __init__(self, rgb: Array, place: Place | None = None) -> None:
        self.rgb = rgb
        self.place = Place(*map(float, place or (0, 0, *rgb.shape[:2])))
        self._cells = {1: rgb}

    def cells(self, step: int) -> Array:
        """The mean colours on a grid, from the coarsest known grid that it can be made of."""
        if step not in self._cells:
            finer = max(known for known in self._cells if step % known == 0)
            self._cells[step] = cell_means(self._cells[finer], step // finer)
        return self._cells[step]
