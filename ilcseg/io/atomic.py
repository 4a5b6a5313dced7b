"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ilcseg.errors import InputError

_PARTIAL = ".ilcseg-partial-"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path`, such as a full disk, into a message."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise InputError(
            f"cannot write {path}: {reason}; make room, or write to another folder"
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a hidden name to write to, which becomes `path` if the block ends without an error.

    The name keeps the suffix, since many writers choose the format by it. Folders are made.
    """
    temporary = path.parent / f"{_PARTIAL}{os.urandom(6).hex()}{path.suffix}"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            temporary.replace(path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left in a folder. Nobody else may be writing there."""
    for path in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            path.unlink()
