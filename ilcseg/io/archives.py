"""Unpacks tar and zip archives, whole or not at all, and never outside their folder."""

import hashlib
import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import IO

from platformdirs import user_cache_path

from ilcseg.errors import InputError
from ilcseg.io.atomic import writing
from ilcseg.io.locks import lock_file

log = logging.getLogger("ilcseg")


def is_archive(path: Path) -> bool:
    try:
        return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)
    except EOFError:
        return False


def unpack(archives: Sequence[Path], target: Path) -> None:
    """Makes the folder `target` from all the archives, unless it has files already."""
    staging = target.with_name(f".{target.name}.unpacking")
    with lock_file(target), writing(target):
        if target.is_dir() and any(target.iterdir()):
            return
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            for archive in archives:
                log.info("Unpacking %s into %s", archive, target)
                _unpack_one(archive, staging)
            staging.replace(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def unpacked_copy(archive: Path) -> Path:
    """The archive's files in the user's cache, since its own folder may be shared or read-only."""
    status = archive.stat()
    identity = f"{archive.resolve()!r} {status.st_size} {status.st_mtime_ns}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    target = user_cache_path("ilcseg") / f"{archive.name.partition('.')[0]}-{digest}"
    if not target.is_dir():
        unpack([archive], target)
    return target


def _unpack_one(archive: Path, folder: Path) -> None:
    try:
        for name, source in _files(archive):
            # By Windows' rules, which also know backslashes and drives.
            inner = PureWindowsPath(name)
            if source is None or inner.anchor or ".." in inner.parts:
                raise InputError(
                    f"{archive}: {name!r} is a link or leads out of its folder; "
                    "fetch the archive again from its own site"
                )
            path = folder.joinpath(*inner.parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error):
        raise InputError(f"{archive}: truncated or damaged; delete it and fetch it again") from None


def _files(archive: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    """Each member but the folders, with its content if it is a plain file."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if not member.isdir():
                    yield member.name, tar.extractfile(member) if member.isfile() else None
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
