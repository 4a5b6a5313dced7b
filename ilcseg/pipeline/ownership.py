"""Tells our files in a folder of results from the user's, which are never replaced.

An artifact is known by its header, and any other file by its digest in a hidden list. A file that
was ours once, but may have been changed since, is copied aside before it is replaced.
"""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from ilcseg.errors import InputError
from ilcseg.io.artifacts import UnreadableArtifact, read_header
from ilcseg.io.atomic import atomic, remove_partials, writing
from ilcseg.io.listing import read_start
from ilcseg.pipeline.fingerprints import file_digest

log = logging.getLogger("ilcseg")

_LIST = ".ilcseg-written"
# What an artifact, the files of figures and a paper's table have near their start.
_SIGNS = re.compile(
    rb'header_checksum|<title>ilcseg |"area_images"|^file,pixel accuracy,'
    rb"|ours\b.*\n.*paper\b.*\n.*difference\b"
)


def check_free(paths: Iterable[Path]) -> None:
    """Refuse if a user's file has one of these names."""
    for path in paths:
        if os.path.lexists(path) and not (path.is_file() and (_intact(path) or _once_ours(path))):
            raise InputError(
                f"{path} is in the way, and ilcseg did not write it; move it, or give another "
                "folder for the results"
            )


def make_room(path: Path) -> None:
    """See that nothing is lost when `path` is written."""
    check_free([path])
    if path.exists() and not _intact(path):
        log.info("%s may have been changed, so it is kept as %s", path, keep(path, "earlier-files"))


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write files that are not artifacts: all of them, or none if a user's file is in the way."""
    changed = {path: content for path, content in contents.items() if not _holds(path, content)}
    check_free(changed)
    for path, content in contents.items():
        # Listed first, so that a crash can leave no file of ours unlisted.
        if (digest := hashlib.sha256(content).hexdigest()) not in _listed(path.parent):
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with (path.parent / _LIST).open("a") as listing:
                    listing.write(f"{digest}\n")
        if path in changed:
            make_room(path)
            with atomic(path) as temporary:
                temporary.write_bytes(content)


def keep(path: Path, subfolder: str) -> Path:
    """Copy a file into a folder beside it, under a name that no other content has."""
    day = date.fromtimestamp(path.stat().st_mtime)
    kept = path.parent / subfolder / f"{path.stem}-{day}-{file_digest(path)[:8]}{path.suffix}"
    remove_partials(kept.parent)
    with atomic(kept) as temporary:
        shutil.copyfile(path, temporary)
    return kept


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and file_digest(path) == hashlib.sha256(content).hexdigest()


def _intact(path: Path) -> bool:
    if path.suffix != ".h5":
        return file_digest(path) in _listed(path.parent)
    with suppress(UnreadableArtifact):
        # A model that was saved under a cache's name is no cache.
        return read_header(path).kind == path.stem.partition("-")[0]
    return False


def _once_ours(path: Path) -> bool:
    # Damage can leave nothing by which to know an artifact, except the folder that it is in.
    in_work_folder = path.suffix == ".h5" and (path.parent / _LIST).exists()
    return in_work_folder or bool(_SIGNS.search(read_start(path)))


def _listed(folder: Path) -> str:
    with suppress(OSError):
        return (folder / _LIST).read_text(errors="replace")
    return ""
