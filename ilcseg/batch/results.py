"""The images whose results an output folder holds, whichever command made them."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.inputs import is_video
from ilcseg.batch.ledger import Entry, Origin
from ilcseg.batch.names import MASKS, plane_stem
from ilcseg.batch.outputs import Output


class Result(NamedTuple):
    stem: str
    origin: Origin
    #: Whether each of its masks is as it was written, by name. A stack has one, or one a plane.
    masks: dict[str, bool]

    def is_edited(self, plane: int | None) -> bool:
        names = (
            stem + ending for stem in (self.stem, plane_stem(self.stem, plane)) for ending in MASKS
        )
        return not all(self.masks.get(name, True) for name in names)


def results_in(folder: OutputFolder, model: str) -> dict[str, Result]:
    """Those of this model whose masks are still there, by their stems."""
    found: dict[str, Result] = {}
    latest: dict[str, int] = {}
    for entry in folder.entries():
        if entry.file and entry.origin.model == model and (stem := masked_stem(entry)):
            path = f"{folder.path}/{entry.name}"
            try:
                intact = entry.file.is_intact(path, os.lstat(path))
            except OSError:
                continue
            # After a change of --format, there are two. The later one counts.
            result = found.setdefault(stem, Result(stem, entry.origin, {}))
            result.masks[entry.name] = intact
            if entry.file.modified > latest.setdefault(stem, entry.file.modified):
                found[stem], latest[stem] = (
                    result._replace(origin=entry.origin),
                    entry.file.modified,
                )
    return found


def masked_stem(entry: Entry) -> str | None:
    """The stem of the image or stack whose mask this is, if it is one."""
    stem, ending = os.path.splitext(entry.name)  # noqa: PTH122
    own, _ = os.path.splitext(os.path.basename(entry.origin.source))  # noqa: PTH119, PTH122
    if ending not in MASKS or is_video(entry.origin.source):
        return None
    stack, _, last = stem.rpartition("/")
    if last == own:
        return stem
    return stack if last.isdigit() and Path(stack).name == own else None


def records_of(
    folder: OutputFolder, output: Output, result: Result
) -> Iterator[tuple[int | None, Entry]]:
    """What is kept for the image, or for each plane of the stack, with the plane's number."""

    def current(number: int | None) -> Entry | None:
        entry = folder.entry(output.name(plane_stem(result.stem, number)))
        return entry if entry and entry.origin.has_labels_of(result.origin) else None

    if entry := current(None):
        yield None, entry
        return
    for number in count():
        if not (entry := current(number)):
            return
        yield number, entry
