"""An image at the scale that a model works at."""

from ilcseg.arrays import Array
from ilcseg.imaging.grid import cell_means, colours
from ilcseg.imaging.tiling import Place


class Picture:
    """Descriptors, regions and enlarging all want its cells' colours, so it keeps them."""

    def __init__(self, pixels: Array, place: Place | None = None) -> None:
        #: (H, W, channels): the three colours that people see, then any further bands.
        self.pixels = pixels
        self.place = Place(*map(float, place or (0, 0, *pixels.shape[:2])))
        self._cells = {1: pixels}

    @property
    def rgb(self) -> Array:
        return self.cells(1)

    def cells(self, step: int) -> Array:
        """The mean colours on a grid."""
        return colours(self.bands(step))

    def bands(self, step: int) -> Array:
        """The means of all channels, from the coarsest known grid that they can be made of."""
        if step not in self._cells:
            finer = max(known for known in self._cells if step % known == 0)
            self._cells[step] = cell_means(self._cells[finer], step // finer)
        return self._cells[step]
