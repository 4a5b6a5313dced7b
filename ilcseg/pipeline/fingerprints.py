"""What each artifact depends on. Where the data lies and how many cores run are no part of it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ilcseg.arrays import Parallel
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.errors import InputError


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def reading_settings(data: DataConfig) -> dict[str, Any]:
    """Paths are left out: the pairs that they lead to stand for them."""
    keys = {key for key, value in data if not isinstance(value, Path | None)}
    return data.model_dump(mode="json", include=keys)


def pairs_digest(pairs: Iterable[Pair], parallel: Parallel) -> str:
    """Stands for the files' contents, since copying a folder changes its times."""
    return digest(parallel(_describe, pairs))


def _describe(pair: Pair) -> list[object]:
    return [pair.name, pair.marks, *map(file_digest, (pair.image, *pair.masks))]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; restore or remove it") from error
