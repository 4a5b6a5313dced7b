"""What each artifact depends on. Where the data lies and how many cores run are no part of it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ilcseg.arrays import Parallel
from ilcseg.config import Config, DenseConfig
from ilcseg.datasets.dataset import Sample
from ilcseg.errors import InputError

#: Raise a kind's number when the same inputs give it other contents. Later kinds follow suit.
ALGORITHM_VERSIONS = {
    "extract": 2,
    "codebook": 1,
    "train": 1,
    "cascade": 2,
    "model": 1,
    "segment": 1,
}

_SECTIONS = {
    "extract": {"seed", "features"},
    "codebook": {"codebook"},
    "train": {"classifier"},
    "cascade": {"cascade"},
    "model": {"regions"},
    "segment": set(),
}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def settings(config: Config, kind: str) -> dict[str, Any]:
    """The values that `kind` is the first to use."""
    sections = _SECTIONS[kind]
    if kind != "extract":
        return config.model_dump(mode="json", include=sections)
    if not isinstance(config, DenseConfig):
        sections = sections | {"regions"}
    # Paths are left out: the samples that they lead to stand for them.
    reading = {key for key, value in config.data if not isinstance(value, Path | None)}
    data = config.data.model_dump(mode="json", include=reading)
    return config.model_dump(mode="json", include=sections) | {"data": data}


def samples_digest(samples: Iterable[Sample], parallel: Parallel) -> str:
    """Stands for the files' contents, since copying a folder changes its times."""
    return digest(parallel(_describe, samples))


def _describe(sample: Sample) -> list[object]:
    return [sample.name, sample.marks, *map(file_digest, (sample.image, *sample.masks))]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; restore or remove it") from error
