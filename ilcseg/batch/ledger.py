"""The record of what ilcseg wrote into an output folder, and from what.

A file is written into a staging folder, then recorded, then renamed into place. So every output
in place is whole and on record, and a crash can leave one kind of false record only: the last,
whose file is still in the staging folder.
"""

# These paths are text, since pathlib would cost more than the system calls do.
# ruff: noqa: PTH109, PTH116, PTH118

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.outcome import Failure
from ilcseg.errors import InputError

LEDGER = ".ilcseg/ledger.jsonl"
STAGING = ".ilcseg/staging"


class Origin(NamedTuple):
    """What an output is made from. It is up to date while `model` and `version` are the same."""

    model: str
    #: The input's absolute path.
    source: str
    #: Changes with the input's content, and with any option that alters the output.
    version: str

    @classmethod
    def of(cls, model: str, path: str) -> "Origin":
        try:
            status = os.stat(path)
        except OSError as error:
            raise Failure(f"{path}: cannot be read ({error.strerror})") from None
        # The time of change too, because copying and unpacking set the time of modification.
        version = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return cls(model, os.path.join(os.getcwd(), path), version)

    def matches(self, other: "Origin") -> bool:
        return (self.model, self.version) == (other.model, other.version)


class Staged(NamedTuple):
    """A whole file in the staging folder. Renaming keeps all of this but its name."""

    temporary: str
    size: int
    modified: int
    digest: str

    @classmethod
    def of(cls, path: Path) -> "Staged":
        status = path.stat()
        return cls(path.name, status.st_size, status.st_mtime_ns, _digest(path))

    def is_intact(self, path: str, status: os.stat_result) -> bool:
        """Whether the file there is still this one. A copied folder has only other times."""
        if status.st_size != self.size:
            return False
        return status.st_mtime_ns == self.modified or _digest(Path(path)) == self.digest


class Entry(NamedTuple):
    #: Relative to the output folder.
    name: str
    origin: Origin
    #: Either the file of that name, or figures that are kept under it.
    file: Staged | None
    figures: list[float] | None = None

    def line(self) -> bytes:
        return json.dumps(self).encode() + b"\n"

    @classmethod
    def parse(cls, line: bytes) -> "Entry":
        name, origin, file, figures = json.loads(line)
        return cls(name, Origin(*origin), file and Staged(*file), figures)


def read_ledger(folder: Path) -> dict[str, bytes]:
    """The latest true record of each name, as its line, which is far smaller than an `Entry`."""
    lines: dict[str, bytes] = {}
    last: tuple[Entry, bytes | None] | None = None
    try:
        with (folder / LEDGER).open("rb") as ledger:
            for line in ledger:
                if not line.endswith(b"\n"):
                    break  # Cut short by a crash or a full disk, before its file was renamed.
                try:
                    entry = Entry.parse(line)
                except (ValueError, TypeError):
                    continue  # Damaged. Its file now counts as someone else's, which is safe.
                last = entry, lines.get(entry.name)
                lines[entry.name] = line
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"{folder / LEDGER}: cannot be read ({error.strerror})") from None
    if last is not None:
        entry, earlier = last
        if entry.file and (folder / STAGING / entry.file.temporary).exists():
            del lines[entry.name]
            if earlier:
                lines[entry.name] = earlier
    return lines


def _digest(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
