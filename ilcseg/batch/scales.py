"""The scale at which a batch is segmented. The first image of each size that can tell, decides."""

import logging
from collections.abc import Hashable, Mapping
from itertools import islice
from typing import NamedTuple

from ilcseg.batch.outcome import Failure
from ilcseg.batch.planes import Job
from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster

log = logging.getLogger("ilcseg")

_SENT = 8


class Choice(NamedTuple):
    size: Hashable
    factor: float | None
    #: What to tell the user, if anything.
    reason: str = ""


class Undecided(Failure):
    """Its arguments are the message and the size."""

    def __str__(self) -> str:
        return str(self.args[0])


def choose(job: Job, raster: Raster, known: Mapping[Hashable, float | None]) -> Choice:
    size = raster.shape, raster.pixel_size
    if size in known:
        return Choice(size, known[size])
    try:
        scale = job.model.scale_for([raster], job.options.scale)
    except InputError as error:
        raise Undecided(str(error), size) from None
    return Choice(size, scale.factor, scale.reason)


class Scales:
    def __init__(self) -> None:
        self.taken: dict[Hashable, float | None] = {}
        #: The latest of them, which go along with each order. Workers choose the others anew.
        self.latest: dict[Hashable, float | None] = {}

    def accept(self, choice: Choice) -> bool:
        """Whether that is the scale for its size, as it is from now on if there was none."""
        if choice.size not in self.taken:
            self.taken[choice.size] = choice.factor
            self.latest = dict(islice(reversed(self.taken.items()), _SENT))
            if choice.reason:
                log.info("%s", choice.reason)
        return self.taken[choice.size] == choice.factor
