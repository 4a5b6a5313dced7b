"""Locks between processes. The system releases them if their holder dies.

Where `flock` is not implemented, filelock holds a lock as a file that names its process.
"""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ilcseg.errors import InputError
from ilcseg.io.atomic import remove_partials, writing

log = logging.getLogger("ilcseg")

# The last is the Linux kernel's own "not supported", which network file systems let through.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524)


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Wait until nobody else is making `path`."""
    with _lock(path.with_name(f".{path.name}.lock"), path):
        yield


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Wait until nobody else works in `folder`, then clear away what killed runs left there."""
    with _lock(folder / ".ilcseg.lock", folder):
        remove_partials(folder)
        yield


@contextmanager
def _lock(marker: Path, subject: Path) -> Iterator[None]:
    with writing(subject):
        marker.parent.mkdir(parents=True, exist_ok=True)
        # One object for each path, so that a thread can take a lock that it already holds.
        lock = FileLock(marker.resolve(), is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("waiting for another run to finish with %s, and release %s", subject, marker)
            lock.acquire()
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise InputError(
                f"cannot lock {subject}: its file system refuses locks ({error.strerror}), so two "
                "runs could mix their files; use a folder on a local disk, or mount it with locks"
            ) from None
    try:
        yield
    finally:
        lock.release()
