"""Turns the files and folders that were given into a list of images and videos."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.ledger import read_ledger
from ilcseg.errors import InputError
from ilcseg.io.images import IMAGE_SUFFIXES
from ilcseg.io.listing import find_files

log = logging.getLogger("ilcseg")

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".wmv", ".flv"}
)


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


def find_inputs(given: Sequence[Path], out: Path) -> Inputs:
    # All listing comes before any ledger is read: a file that another run has just written is
    # then sure to be on record.
    listings = [_listed(path) for path in dict.fromkeys(given)]
    is_ours = _Outputs().holds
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
                kind = inputs.videos if path.suffix.lower() in VIDEO_SUFFIXES else inputs.images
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

    def __init__(self) -> None:
        self._ledger = cache(read_ledger)
        self._above = cache(self._ledgers_above)

    def holds(self, path: Path) -> bool:
        folder, name = os.path.split(path)
        return any(prefix + name in ledger for prefix, ledger in self._above(folder))

    def _ledgers_above(self, folder: str) -> list[tuple[str, dict[str, bytes]]]:
        real = Path(folder).resolve()
        return [
            ("".join(f"{part}/" for part in real.parts[len(above.parts) :]), ledger)
            for above in (real, *real.parents)
            if (ledger := self._ledger(above))
        ]
