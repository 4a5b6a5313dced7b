"""The record of what ilcseg wrote into an output folder, and from what.

A file is written into a staging folder, then recorded, then renamed into place. So every output
in place is whole and on record, and a crash can leave one kind of false record only: the last,
whose file is still in the staging folder.
"""

# These paths are text, since pathlib would cost more than the system calls do.
# ruff: noqa: PTH116, PTH118, PTH121, PTH123

import hashlib
import json
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from isal.isal_zlib import crc32

from ilcseg.batch.names import PRIVATE
from ilcseg.batch.outcome import Failure
from ilcseg.errors import InputError

LEDGER = f"{PRIVATE}/ledger.jsonl"
STAGING = f"{PRIVATE}/staging"


class Origin(NamedTuple):
    """What an output is made from."""

    model: str
    #: The input's absolute path, through no link to a folder.
    source: str
    #: The input's size and times, which spare reading it again.
    stamp: str
    #: The options that alter the labels, and those that alter this output alone.
    settings: str = ""
    variant: str = ""
    #: The input's checksum. It is read when needed, and the first release kept none.
    content: str = ""
    #: The input's path as it was typed, for the tables.
    given: str = ""
    #: The absolute path of the mask of its field of view, whose checksum is among the settings.
    roi: str = ""

    @classmethod
    def of(cls, model: str, path: str, settings: str = "", roi: str = "") -> "Origin":
        if roi:
            settings += f" roi={cls.of(model, roi).with_content().content}"
        try:
            status = os.stat(path)
        except OSError as error:
            raise _unreadable(path, error) from None
        # The time of change too, because copying and unpacking set the time of modification.
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        folder, name = os.path.split(path)
        return cls(
            model,
            os.path.join(os.path.realpath(folder), name),
            stamp,
            settings,
            given=path,
            roi=roi,
        )

    def with_content(self) -> "Origin":
        if self.content or not self.source:
            return self
        return self._replace(content=_checksum(self.source, self.stamp))

    def has_path_of(self, other: "Origin") -> bool:
        try:
            return self.source == other.source or os.path.samefile(self.source, other.source)
        except OSError:
            return False

    def has_input_of(self, other: "Origin") -> bool:
        """Whether both inputs hold the same bytes. Two files can share their size and times."""
        if self.stamp == other.stamp and (self.source == other.source or not self.content):
            return True
        return bool(self.content) and self.content == other.with_content().content

    def has_content_of(self, path: str) -> bool:
        """Whether the file there is the input, as it was."""
        try:
            return self.has_input_of(Origin.of(self.model, path))
        except Failure:
            return False

    def has_labels_of(self, other: "Origin") -> bool:
        same_way = (self.model, self.settings) == (other.model, other.settings)
        return same_way and self.has_input_of(other)

    def matches(self, other: "Origin") -> bool:
        """Whether an output of this origin is up to date for the other."""
        return self.variant == other.variant and self.has_labels_of(other)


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
    figures: Any = None
    #: Of a mask or outlines: the digest of their labels, which saving them again leaves as it is.
    labels: str | None = None

    def line(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode() + b"\n"

    @classmethod
    def parse(cls, line: bytes) -> "Entry":
        name, origin, file, *rest = json.loads(line)
        if len(origin) == 3:  # As the first release wrote it, with a video's --every at the end.
            stamp, _, every = origin[2].partition("/")
            origin = *origin[:2], stamp, "", f"every={every}" * (every not in ("", "1"))
        return cls(name, Origin(*origin), file and Staged(*file), *rest)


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


@lru_cache(64)
def _checksum(path: str, stamp: str) -> str:
    """The size and the CRC-32, which takes a tenth of the time of a hash."""
    size = crc = 0
    try:
        for part in _parts(path):
            size, crc = size + len(part), crc32(part, crc)
    except OSError as error:
        raise _unreadable(path, error) from None
    return f"{size}:{crc:08x}"


def _unreadable(path: str, error: OSError) -> Failure:
    return Failure(f"{path}: cannot be read ({error.strerror})")


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for part in _parts(path):
        digest.update(part)
    return digest.hexdigest()[:24]


def _parts(path: str | Path) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while part := file.read(1 << 18):
            yield part
