"""Turns the files and folders that were given into a list of images and videos."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import VOID
from ilcseg.batch.ledger import Entry, read_ledger
from ilcseg.batch.names import MASKS
from ilcseg.batch.outcome import one_input
from ilcseg.batch.planes import Job
from ilcseg.errors import InputError
from ilcseg.io.legend import Legend
from ilcseg.io.listing import find_files
from ilcseg.io.masks import read_labels_like, read_mask
from ilcseg.io.rasters import IMAGE_SUFFIXES, RASTER_SUFFIXES, Raster

log = logging.getLogger("ilcseg")

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".wmv", ".flv"}
)
#: With more of its pixels in no class's value or colour, a file is not a corrected mask.
_MOST_STRAY = 0.1


class Source(NamedTuple):
    #: As it was given. Text, because 50,000 `Path`s take much more room.
    path: str
    #: Its place in the output folder, without a suffix.
    stem: str


@dataclass
class Inputs:
    images: list[Source] = field(default_factory=list)
    videos: list[Source] = field(default_factory=list)
    #: Other people's images in an output folder that lies inside an input folder.
    strays: list[str] = field(default_factory=list)
    passed_over: int = 0
    #: By an input's path: the absolute path of the mask of its field of view.
    rois: dict[str, str] = field(default_factory=dict)

    def find_rois(self, place: Path) -> None:
        from ilcseg.datasets.dataset import Pair
        from ilcseg.datasets.roi import with_rois

        sources = [*self.images, *self.videos]
        pairs = with_rois([Pair(stem, Path(path), ()) for path, stem in sources], place)
        self.rois = {
            source.path: str(Path(pair.roi or "").absolute())
            for source, pair in zip(sources, pairs, strict=True)
        }


def find_inputs(given: Sequence[Path], out: Path, legend: Legend) -> Inputs:
    # All listing comes before any ledger is read: a file that another run has just written is
    # then sure to be on record.
    listings = [_listed(path) for path in dict.fromkeys(given)]
    is_ours = _Outputs(legend).holds
    inputs = Inputs()
    for root, files, others in listings:
        inputs.passed_over += others
        inner_out = _parts_within(out, root)
        for path in files:
            parts = path.parts[len(root.parts) :]
            if is_ours(path):
                inputs.passed_over += 1
            elif inner_out and parts[: len(inner_out)] == inner_out:
                inputs.strays.append(str(path))
            else:
                kind = inputs.videos if is_video(path.name) else inputs.images
                kind.append(Source(str(path), "/".join((*parts[:-1], path.stem))))
    inputs.passed_over += len(inputs.strays)
    if inputs.strays:
        log.warning(
            "passed over the images in the output folder that ilcseg did not write, such as %s",
            inputs.strays[0],
        )
    if not inputs.images and not inputs.videos:
        raise InputError(
            f"no image found in {given[0]}{' or the other inputs' if given[1:] else ''} "
            f"(files passed over: {inputs.passed_over}); give JPEG, PNG, BMP, TIFF or WebP files "
            "that ilcseg did not write, their folder, or a video file"
        )
    inputs.images = list(dict.fromkeys(inputs.images))
    return inputs


def is_video(path: str) -> bool:
    return _suffix(path) in VIDEO_SUFFIXES


def may_be_rich(path: str) -> bool:
    """Whether its format can hold a map, a stack or a scene that is read by windows."""
    return _suffix(path) in RASTER_SUFFIXES


def _suffix(path: str) -> str:
    return path[path.rfind(".") :].lower()


def peek(job: Job, path: str) -> Raster | None:
    """The file's header, if that can change its outputs."""
    if not may_be_rich(path):
        return None
    with one_input():
        return job.open(path)


def _listed(given: Path) -> tuple[Path, list[Path], int]:
    """The folder that the output mirrors, the files to consider, and the number of others."""
    if os.path.isdir(given):  # noqa: PTH112  Unlike is_dir, it never raises.
        return given, *find_files(given, IMAGE_SUFFIXES)
    if not os.path.lexists(given):
        raise InputError(f"{given} does not exist; give images, folders or videos")
    # A shell's * names whatever else lies among the photos.
    if given.suffix.lower() not in IMAGE_SUFFIXES | VIDEO_SUFFIXES or given.name.startswith("._"):
        log.warning("passed over %s, which is not named like an image or a video", given)
        return given.parent, [], 1
    return given.parent, [given], 0


def _parts_within(folder: Path, root: Path) -> tuple[str, ...]:
    folder, root = folder.resolve(), root.resolve()
    return folder.relative_to(root).parts if folder.is_relative_to(root) else ()


class _Outputs:
    """Knows the files that any run wrote, from the ledgers of the folders above them."""

    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self._ledger = cache(read_ledger)
        self._above = cache(self._ledgers_above)

    def holds(self, path: Path) -> bool:
        folder, name = os.path.split(path)
        lines = (ledger.get(prefix + name) for prefix, ledger in self._above(folder))
        return any(line and self._is_still_ours(path, Entry.parse(line)) for line in lines)

    def _is_still_ours(self, path: Path, entry: Entry) -> bool:
        """As it was written or with corrections, and not a new image under the old name."""
        try:
            status = path.stat()
            if not status.st_size or (entry.file and entry.file.is_intact(str(path), status)):
                return True
            if path.suffix not in MASKS:
                return entry.origin.has_content_of(entry.origin.source)
            codes = read_mask(path).codes
            _, others = np.unique(
                codes[read_labels_like(path, self._legend) == VOID], return_counts=True
            )
        except (OSError, InputError):
            return False
        # The commonest of them may be nodata, or stand for unlabelled.
        is_mask = bool(others.sum() - others.max(initial=0) < _MOST_STRAY * codes.size)
        if is_mask and not entry.origin.has_content_of(entry.origin.source):
            log.warning("passed over %s as a corrected mask; if it is an image, rename it", path)
        return is_mask

    def _ledgers_above(self, folder: str) -> list[tuple[str, dict[str, bytes]]]:
        real = Path(folder).resolve()
        return [
            ("".join(f"{part}/" for part in real.parts[len(above.parts) :]), ledger)
            for above in (real, *real.parents)
            if (ledger := self._ledger(above))
        ]
