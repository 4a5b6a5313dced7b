"""An output folder: which files need making, which may be replaced, and how they get there."""

# These paths are text, since pathlib would cost more than the system calls do.
# ruff: noqa: PTH105

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from ilcseg.batch.ledger import LEDGER, STAGING, Entry, Origin, Staged, read_ledger
from ilcseg.batch.names import PRIVATE
from ilcseg.batch.outcome import Failure
from ilcseg.io.atomic import atomic, writing
from ilcseg.io.locks import lock_folder

log = logging.getLogger("ilcseg")


class OutputFolder:
    def __init__(self, path: Path, overwrite: bool, lines: dict[str, bytes], file: FileIO) -> None:
        self.path = path
        #: Absolute, since workers on other machines write there.
        self.staging = path.absolute() / STAGING
        #: The outputs that are up to date but for someone's edits, and so were kept.
        self._kept: set[str] = set()
        self._overwrite = overwrite
        #: Only what earlier runs recorded, so that memory stays flat as this one goes on.
        self._lines = lines
        self._superseded: set[Origin] = set()
        self._ledger = file
        self._last_staged = ""

    def needs(self, name: str, origin: Origin) -> bool:
        """Whether the output has to be made. Raises Failure if a file that must stay is there."""
        path = f"{self.path}/{name}"
        try:
            status = os.lstat(path)
            entry = self.entry(name)
            intact = entry and entry.file and entry.file.is_intact(path, status)
        except FileNotFoundError:
            return True
        except OSError as error:
            raise _unwritable(path, error) from None

        if entry is None:
            objection = "was not written by ilcseg"
        elif not status.st_size and not intact:
            return True  # As a power cut leaves a new file.
        elif not _is_same_image(entry.origin, origin):
            objection = f"is the result for {entry.origin.source}"
        elif intact:
            if entry.origin.matches(origin):
                self._follow(entry, origin)
                return False
            if not entry.origin.has_labels_of(origin):
                self._superseded.add(entry.origin._replace(variant=""))
            return True
        elif entry.origin.matches(origin) and not self._overwrite:
            log.warning("kept %s, which was edited; --overwrite replaces it", path)
            self._kept.add(name)
            self._follow(entry, origin)
            return False
        else:
            objection = "was edited since ilcseg wrote it"
        if self._overwrite:
            return True
        raise Failure(f"{path} {objection}; move it, or replace it with --overwrite")

    def publish(self, name: str, origin: Origin, staged: Staged, labels: str | None = None) -> None:
        """Move a staged file into place."""
        # Asked again, since someone may have saved a file there while this one was being made.
        if not self.needs(name, origin) and name in self._kept:
            return
        path = f"{self.path}/{name}"
        self._last_staged = staged.temporary
        length = self._append(Entry(name, origin, staged, None, labels))
        try:
            _move(f"{self.staging}/{staged.temporary}", path)
        except OSError as error:
            self._ledger.truncate(self._ledger.tell() - length)
            self._last_staged = ""
            raise _unwritable(path, error) from None
        self._lines.pop(name, None)

    def check_owner(self, name: str, origin: Origin) -> None:
        """Raises Failure if the result for another image is there."""
        entry = self.entry(name)
        if entry and not _is_same_image(entry.origin, origin):
            self.needs(name, origin)

    def figures(self, name: str, origin: Origin) -> Any:
        """The figures that an earlier run kept under this name, if they are up to date."""
        entry = self.entry(name)
        if entry is None or not entry.origin.matches(origin):
            return None
        self._follow(entry, origin)
        return entry.figures

    def keep(self, name: str, origin: Origin, figures: object) -> None:
        self._append(Entry(name, origin, None, figures))
        self._lines.pop(name, None)

    def entries(self) -> Iterator[Entry]:
        # With the name that is held already, for callers who keep it.
        return (Entry.parse(self._lines[name])._replace(name=name) for name in list(self._lines))

    def refresh(self) -> None:
        """Take in what this run has recorded."""
        self._lines.clear()
        self._lines = read_ledger(self.path)

    def out_of_date(self, model: str) -> Iterator[str]:
        """What is still in place from other models, or from inputs that were seen to change."""
        for line in self._lines.values():
            if self._superseded or model.encode() not in line:
                name, origin, file, *_ = Entry.parse(line)
                stale = origin.model != model or origin._replace(variant="") in self._superseded
                if (
                    file
                    and stale
                    and not name.startswith(PRIVATE)
                    and os.path.lexists(path := f"{self.path}/{name}")
                ):
                    yield path

    def clear_staging(self) -> None:
        for path in self.staging.iterdir():
            # While the last recorded file is here, it shows that its record is false.
            if path.name != self._last_staged:
                with suppress(OSError):
                    path.unlink()

    def entry(self, name: str) -> Entry | None:
        line = self._lines.get(name)
        return Entry.parse(line) if line else None

    def _follow(self, entry: Entry, origin: Origin) -> None:
        """Record where an input has moved to, so that a new file in its old place is another."""
        was = entry.origin
        moved = was.source != origin.source and not was.has_content_of(was.source)
        if moved or not was.content or (was.source == origin.source and was.stamp != origin.stamp):
            entry = entry._replace(origin=origin.with_content())
            self._append(entry)
            self._lines[entry.name] = entry.line()

    def _append(self, entry: Entry) -> int:
        line = rest = entry.line()
        with writing(self.path):
            while rest:  # A disk that fills up takes a part before it refuses.
                rest = rest[self._ledger.write(rest) :]
        return len(line)


@contextmanager
def open_output(path: Path, overwrite: bool) -> Iterator[OutputFolder]:
    """Waits for any other run to finish with the folder, and clears up after a killed one."""
    ledger = path / LEDGER
    with writing(path):
        (path / STAGING).mkdir(parents=True, exist_ok=True)
    with lock_folder(ledger.parent):
        lines = read_ledger(path)
        with writing(path):
            file_size = ledger.stat().st_size if ledger.exists() else 0
            if file_size != sum(map(len, lines.values())):
                with atomic(ledger) as temporary, temporary.open("wb") as compact:
                    compact.writelines(lines.values())
            file = FileIO(ledger, "a")
        with file:
            folder = OutputFolder(path, overwrite, lines, file)
            folder.clear_staging()
            try:
                yield folder
            finally:
                folder.clear_staging()


def _move(source: str, target: str) -> None:
    try:
        os.replace(source, target)
    except FileNotFoundError:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)


def _is_same_image(recorded: Origin, given: Origin) -> bool:
    return recorded.has_path_of(given) or recorded.has_input_of(given)


def _unwritable(path: str, error: OSError) -> Failure:
    return Failure(f"cannot write {path}: {error.strerror}")
