"""Finds the value that is white in a 16-bit photo."""

import logging
from functools import cache

from ilcseg.arrays import Array

# The white of 8-, 10-, 12-, 14- and 16-bit data.
_WHITES = (255, 1023, 4095, 16383, 65535)


def peak_of(image: Array) -> int:
    """The greatest value but 65535, which marks hot or missing pixels at any depth."""
    peak = int(image.max(initial=0))
    return peak if peak < 65535 else int(image.max(where=image != peak, initial=0))


def white_of(peak: int) -> int:
    """The white of the lowest usual bit depth that holds this value."""
    return next(white for white in _WHITES if peak <= white)


def white_for(peak: int, trained: int | None) -> int:
    """The white of an image with this peak, for a model whose own is `trained`.

    An image of another depth is scaled by its own: when the model has no white, when the image
    passes it, or when 12-bit data meets a 16-bit white and would come out black.
    """
    own = white_of(peak)
    if trained is None or peak > trained or (own, trained) == (4095, 65535):
        _warn_once_of_depth(own, trained)
        return own
    return trained


@cache
def _warn_once_of_depth(own: int, white: int | None) -> None:
    logging.getLogger("ilcseg").warning(
        "Some images hold %d-bit data, and the training images %d-bit; taking %d as their white.",
        *(own.bit_length(), (white or 255).bit_length(), own),
    )
