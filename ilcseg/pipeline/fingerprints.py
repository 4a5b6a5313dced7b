"""What each artifact depends on. Where the data lies and how many cores run are no part of it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ilcseg.arrays import Parallel
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.errors import InputError

_FOR_LATER_STAGES = {"calibrate_areas", "teacher", "unlabelled_limit"}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def reading_settings(data: DataConfig) -> dict[str, Any]:
    """Paths are left out: the pairs that they lead to stand for them."""
    keys = {key for key, value in data if not isinstance(value, Path | None)}
    return data.model_dump(mode="json", include=keys - _FOR_LATER_STAGES)


def pairs_digest(pairs: Sequence[Pair], parallel: Parallel) -> str:
    """Stands for the files' contents, since copying a folder changes its times."""
    # Many pairs may share one file, such as a scene or a COCO file.
    files = [
        *{path: None for pair in pairs for path in (pair.image, *pair.masks, pair.roi) if path}
    ]
    contents = dict(zip(files, parallel(file_digest, files), strict=True))
    keys = [field.name for field in fields(Pair) if field.compare]
    described = [[getattr(pair, key) for key in keys] for pair in pairs]
    return digest(json.dumps(described, default=contents.get))


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; restore or remove it") from error
