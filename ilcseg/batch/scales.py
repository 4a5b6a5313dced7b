"""The scale at which a batch is segmented. The first images of each size that can tell, decide."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.outcome import Failure
from ilcseg.batch.planes import Job
from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster

log = logging.getLogger("ilcseg")

_SENT = 8
#: Sizes that are named for one reason. Photos from the web have hundreds.
_TOLD = 3
#: The most pixels of an image beside which others are opened.
_MOST_COMPARED = 25e6


class Choice(NamedTuple):
    size: Hashable
    factor: float | None
    #: What to tell the user, if anything.
    reason: str = ""
    example: str = ""


class Undecided(Failure):
    """Its arguments are the message and the size."""

    def __str__(self) -> str:
        return str(self.args[0])


def choose(
    job: Job, raster: Raster, known: Mapping[Hashable, float | None], following: Sequence[str] = ()
) -> Choice:
    """Where there is something to choose, the `following` files of that size have a say."""
    if (size := _size(raster)) in known:
        return Choice(size, known[size])

    def by(rasters: list[Raster]) -> Choice | Undecided:
        try:
            return Choice(size, *job.model.scale_for(rasters, job.options.scale))
        except InputError as error:
            return Undecided(str(error), size)

    choice = by([raster])
    if isinstance(choice, Undecided) or choice.reason:
        others = list(_like(raster, following, job))
        if others and isinstance(joint := by([raster, *others]), Choice):
            choice = joint
    if isinstance(choice, Undecided):
        raise choice
    if not choice.reason:
        return choice
    height, width = raster.shape
    return choice._replace(example=f"{width}×{height}, as in {Path(raster.name).name}")


def _size(raster: Raster) -> Hashable:
    return raster.shape, raster.pixel_size


def _like(raster: Raster, paths: Sequence[str], job: Job) -> Iterator[Raster]:
    for path in paths if raster.shape[0] * raster.shape[1] <= _MOST_COMPARED else ():
        with suppress(InputError):  # It fails in its turn.
            if _size(other := job.open(path)) == _size(raster):
                job.model.check(other, job.options.force)
                yield other


class Scales:
    def __init__(self) -> None:
        self.taken: dict[Hashable, float | None] = {}
        #: The latest of them, which go along with each order. Workers choose the others anew.
        self.latest: dict[Hashable, float | None] = {}
        self._reasons: Counter[str] = Counter()

    def accept(self, choice: Choice) -> bool:
        """Whether that is the scale for its size, as it is from now on if there was none."""
        if choice.size not in self.taken:
            self.taken[choice.size] = choice.factor
            self.latest = dict(islice(reversed(self.taken.items()), _SENT))
            if choice.reason:
                self._reasons[choice.reason] += 1
                if self._reasons[choice.reason] <= _TOLD:
                    log.info("%s: %s", choice.example, choice.reason)
        return self.taken[choice.size] == choice.factor

    def tell_the_rest(self) -> None:
        for reason, sizes in self._reasons.items():
            if sizes > _TOLD:
                log.info("%d more sizes: %s", sizes - _TOLD, reason)
        self._reasons.clear()
