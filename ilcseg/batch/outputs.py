"""An output folder: which files need making, which may be replaced, and how they get there."""

# These paths are text, since pathlib would cost more than the system calls do.
# ruff: noqa: PTH105, PTH121

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from ilcseg.batch.ledger import LEDGER, STAGING, Entry, Origin, Staged, read_ledger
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
        self.edited: set[str] = set()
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
            entry = self._entry(name)
            intact = entry and entry.file and entry.file.is_intact(path, status)
        except FileNotFoundError:
            return True
        except OSError as error:
            raise _unwritable(path, error) from None

        if entry is None:
            objection = "was not written by ilcseg"
        elif not status.st_size:
            return True  # As a power cut leaves a new file.
        elif _are_two_files(entry.origin.source, origin.source):
            objection = f"is the result for {entry.origin.source}"
        elif intact:
            if outdated := not entry.origin.matches(origin):
                self._superseded.add(entry.origin)
            return outdated
        elif entry.origin.matches(origin) and not self._overwrite:
            log.warning("kept %s, which was edited; --overwrite replaces it", path)
            self.edited.add(name)
            return False
        else:
            objection = "was edited since ilcseg wrote it"
        if self._overwrite:
            return True
        raise Failure(f"{path} {objection}; move it, or replace it with --overwrite")

    def publish(self, name: str, origin: Origin, staged: Staged) -> None:
        """Move a staged file into place."""
        # Asked again, since someone may have saved a file there while this one was being made.
        if not self.needs(name, origin) and name in self.edited:
            return
        path = f"{self.path}/{name}"
        self._last_staged = staged.temporary
        length = self._append(Entry(name, origin, staged))
        try:
            _move(f"{self.staging}/{staged.temporary}", path)
        except OSError as error:
            self._ledger.truncate(self._ledger.tell() - length)
            self._last_staged = ""
            raise _unwritable(path, error) from None
        self._lines.pop(name, None)

    def areas(self, stem: str, origin: Origin) -> list[float] | None:
        """The figures that an earlier run kept for this input, if they are up to date."""
        entry = self._entry(f"{stem}//areas")
        return entry.figures if entry and entry.origin.matches(origin) else None

    def keep_areas(self, stem: str, origin: Origin, figures: Sequence[float]) -> None:
        self._append(Entry(f"{stem}//areas", origin, None, list(figures)))

    def out_of_date(self, model: str) -> Iterator[str]:
        """What is still in place from other models, or from inputs that were seen to change."""
        for line in self._lines.values():
            if self._superseded or model.encode() not in line:
                name, origin, file, _ = Entry.parse(line)
                stale = origin.model != model or origin in self._superseded
                if file and stale and os.path.lexists(path := f"{self.path}/{name}"):
                    yield path

    def clear_staging(self) -> None:
        for path in self.staging.iterdir():
            # While the last recorded file is here, it shows that its record is false.
            if path.name != self._last_staged:
                with suppress(OSError):
                    path.unlink()

    def _entry(self, name: str) -> Entry | None:
        line = self._lines.get(name)
        return Entry.parse(line) if line else None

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


def _are_two_files(one: str, other: str) -> bool:
    try:
        return one != other and not os.path.samefile(one, other)
    except OSError:
        return False  # It has moved.


def _unwritable(path: str, error: OSError) -> Failure:
    return Failure(f"cannot write {path}: {error.strerror}")
