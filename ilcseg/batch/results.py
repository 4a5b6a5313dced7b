"""The images whose results an output folder holds, whichever command made them."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.inputs import is_video
from ilcseg.batch.ledger import Entry, Origin, Staged
from ilcseg.batch.names import MASKS, plane_stem
from ilcseg.batch.outputs import Output


class Result(NamedTuple):
    """Its origin stays in the ledger until it is asked for, since a folder may hold very many."""

    folder: OutputFolder
    stem: str
    #: The names of its masks, with the latest first. A stack has one, or one for each plane.
    masks: tuple[str, ...] = ()
    #: Those that are not as they were written.
    edited: tuple[str, ...] = ()

    @property
    def origin(self) -> Origin:
        return self._entry().origin

    def with_mask(self, name: str, file: Staged, intact: bool) -> "Result":
        # After a change of --format, there are two. The later one counts.
        latest = self._entry().file if self.masks else None
        later = latest is None or file.modified > latest.modified
        masks = (name, *self.masks) if later else (*self.masks, name)
        return Result(self.folder, self.stem, masks, self.edited + (name,) * (not intact))

    def is_edited(self, plane: int | None) -> bool:
        stems = self.stem, plane_stem(self.stem, plane)
        return any(stem + ending in self.edited for stem in stems for ending in MASKS)

    def _entry(self) -> Entry:
        entry = self.folder.entry(self.masks[0])
        assert entry is not None
        return entry


def results_in(folder: OutputFolder, model: str) -> dict[str, Result]:
    """Those of this model whose masks are still there, by their stems."""
    found: dict[str, Result] = {}
    for entry in folder.entries():
        if entry.file and entry.origin.model == model and (stem := masked_stem(entry)):
            path = f"{folder.path}/{entry.name}"
            try:
                intact = entry.file.is_intact(path, os.lstat(path))
            except OSError:
                continue
            result = found.get(stem) or Result(folder, stem)
            found[stem] = result.with_mask(entry.name, entry.file, intact)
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
    origin = result.origin

    def current(number: int | None) -> Entry | None:
        entry = folder.entry(output.name(plane_stem(result.stem, number)))
        return entry if entry and entry.origin.has_labels_of(origin) else None

    if entry := current(None):
        yield None, entry
        return
    for number in count():
        if not (entry := current(number)):
            return
        yield number, entry
