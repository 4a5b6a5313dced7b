"""Tells which images are the same: those whose decoded pixels are equal."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ilcseg.arrays import Item, Parallel, Result
from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic
from ilcseg.io.rasters import Raster, open_raster

# Files of fewer bytes than this, all told, decode in a moment.
_WORTH_REMEMBERING = 20e6
_PIXELS_AT_ONCE = 1 << 22


def serially(function: Callable[[Item], Result], items: Iterable[Item], /) -> list[Result]:
    return [function(item) for item in items]


def pixel_digest(source: Path | Raster) -> str:
    """The same for the same upright pixels, whatever the file's name, type or tags."""
    image = source if isinstance(source, Raster) else open_raster(source)
    height, width = image.shape
    digest, rows = hashlib.sha256(f"{height} {width}".encode()), -(-_PIXELS_AT_ONCE // width)
    for plane, top in product(range(image.planes), range(0, height, rows)):
        values = image.read((slice(top, min(top + rows, height)), slice(0, width)), plane).values
        # Grey is the same image when saved as RGB. The first row mostly settles that.
        if all((part == part[..., :1]).all() for part in (values[:1], values)):
            values = values[..., 0]
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:16]


def identities(paths: Iterable[Path], parallel: Parallel) -> dict[Path, str]:
    """A text for each image that only its copies share. One of a size of its own is not decoded."""
    files = list(dict.fromkeys(paths))
    shapes = parallel(lambda path: open_raster(path).shape, files)
    counts = Counter(shapes)
    alike = [path for path, shape in zip(files, shapes, strict=True) if counts[shape] > 1]
    digests = dict(zip(alike, pixel_digests(alike, parallel), strict=True))
    return {path: digests.get(path, str(path)) for path in files}


def pixel_digests(paths: Iterable[Path], parallel: Parallel = serially) -> list[str]:
    """A large folder's are kept in the user's cache folder, until their files change."""
    states = [(path, path.stat()) for path in paths]
    keys = [f"{path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in states]
    files = {key: path for key, (path, _) in zip(keys, states, strict=True)}
    is_large = sum(state.st_size for _, state in states) > _WORTH_REMEMBERING
    memo = _memo_of(files.values()) if is_large else None
    known = _recalled(memo) if memo else {}
    if new := [key for key in files if key not in known]:
        digests = parallel(pixel_digest, [files[key] for key in new])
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
