"""Finds files in folders, and names in list files."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NoReturn

from ilcseg.errors import InputError

# Folders in which archivers and file servers keep copies and thumbnails.
_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def find_files(
    folder: Path, suffixes: Collection[str], exclude: Iterable[Path] = ()
) -> tuple[list[Path], int]:
    """The sorted files under `folder` with these lower-case suffixes, and how many others it has.

    Hidden files and folders, and the folders in `exclude`, count among the others. Links to
    folders are followed, except those that lead back up.
    """
    excluded = {path.resolve() for path in exclude}
    found: list[Path] = []
    passed_over = 0

    def visit(here: Path, above: frozenset[Path]) -> None:
        nonlocal passed_over
        try:
            with os.scandir(here) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            _unreadable(here, error)
        for entry in entries:
            path, hidden = here / entry.name, entry.name.startswith(".")
            if not entry.is_dir():
                # A broken link is kept, to fail by name. A pipe would block its reader for ever.
                special = not entry.is_file() and path.exists()
                if hidden or special or path.suffix.lower() not in suffixes:
                    passed_over += 1
                else:
                    found.append(path)
            elif (real := path.resolve()) in excluded or hidden or entry.name in _JUNK_FOLDERS:
                passed_over += sum(len(files) for _, _, files in os.walk(path))
            elif real not in above:
                visit(path, above | {real})

    visit(folder, frozenset({folder.resolve()}))
    return found, passed_over


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        _unreadable(path, error)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    return text


def read_start(path: Path) -> bytes:
    """Enough of a file to tell its kind."""
    try:
        with path.open("rb") as file:
            return file.read(1 << 16)
    except OSError as error:
        _unreadable(path, error)


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, trimmed, without the blank ones."""
    return [line for line in map(str.strip, read_text(path).splitlines()) if line]


def read_list(path: Path) -> list[str]:
    """The same without the # comments."""
    return [line for line in read_lines(path) if not line.startswith("#")]


def _unreadable(path: Path, error: OSError) -> NoReturn:
    raise InputError(f"{path}: cannot be read ({error.strerror})") from None
