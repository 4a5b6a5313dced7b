"""Tells which images are the same: those whose decoded pixels are equal."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ilcseg.arrays import Parallel
from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic
from ilcseg.io.images import read_image

# Files of fewer bytes than this, all told, decode in a moment.
_WORTH_REMEMBERING = 20e6


def pixel_digest(path: Path) -> str:
    """The same for the same upright pixels, whatever the file's name, type or tags."""
    pixels = np.ascontiguousarray(read_image(path))
    digest = hashlib.sha256(f"{pixels.shape}{pixels.dtype}".encode())
    digest.update(pixels.data)
    return digest.hexdigest()[:16]


def pixel_digests(paths: Iterable[Path], parallel: Parallel | None = None) -> list[str]:
    """A large folder's are kept in the user's cache folder, until their files change."""
    states = [(path, path.stat()) for path in paths]
    keys = [f"{path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in states]
    files = {key: path for key, (path, _) in zip(keys, states, strict=True)}
    is_large = sum(state.st_size for _, state in states) > _WORTH_REMEMBERING
    memo = _memo_of(files.values()) if is_large else None
    known = _recalled(memo) if memo else {}
    if new := [key for key in files if key not in known]:
        wanted = [files[key] for key in new]
        digests = parallel(pixel_digest, wanted) if parallel else map(pixel_digest, wanted)
        known.update(zip(new, digests, strict=True))
        if memo:
            with suppress(OSError, InputError), atomic(memo) as temporary:
                temporary.write_text(json.dumps(known), "utf-8")
    return [known[key] for key in keys]


def _memo_of(paths: Iterable[Path]) -> Path:
    folder = os.path.commonpath([path.absolute().parent for path in paths])
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return user_cache_path("ilcseg") / "pixel-digests" / f"{name}.json"


def _recalled(memo: Path) -> dict[str, str]:
    try:
        return dict(json.loads(memo.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
