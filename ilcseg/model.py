"""A trained chain: load, save, segment."""

import hashlib
import json
from dataclasses import asdict
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.errors import InputError
from ilcseg.io.artifacts import (
    Artifact,
    Header,
    UnreadableArtifact,
    checksum,
    read_artifact,
    write_artifact,
)
from ilcseg.io.images import to_8bit
from ilcseg.io.legend import Legend
from ilcseg.methods import config_from_dict
from ilcseg.methods.migration import migrate
from ilcseg.methods.protocol import Config, Segmentation
from ilcseg.runtime.heap import keep_freed_memory


class Model:
    """All that segmenting needs. Threads can share one model, and it pickles."""

    def __init__(self, config: Config, legend: Legend, white: int | None, arrays: Arrays) -> None:
        self.config = config
        self.legend = legend
        #: The value that was white in the 16-bit training images, if there were any.
        self.white = white
        self.arrays = arrays
        self.predictor = config.predictor(legend.names, arrays)
        keep_freed_memory()

    def __reduce__(self) -> tuple[type["Model"], tuple[Any, ...]]:
        return Model, (self.config, self.legend, self.white, self.arrays)

    def __repr__(self) -> str:
        return f"<ilcseg model, preset {self.config.preset}, classes {', '.join(self.classes)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.legend.names

    @cached_property
    def fingerprint(self) -> str:
        """Differs between any two models that could give different results."""
        settings = self.config.model_dump(mode="json", exclude={"data"})
        parts = [settings, class_meta(self.legend, self.white), self._checksums]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def _checksums(self) -> dict[str, int]:
        return {name: checksum(array) for name, array in self.arrays.items()}

    def segment(self, rgb: Array, *, copy: bool = True) -> Segmentation:
        """Label an (H, W, 3) array of uint8 or uint16, in the order red, green, blue.

        A result reads the image again for its probabilities, so it keeps a copy. `copy=False` saves
        that memory, for callers who leave the array as it is.
        """
        _check_image(rgb, self.predictor.max_pixels)
        # Kernels are compiled for contiguous, writable arrays; others would compile them again.
        ready = np.require(to_8bit(rgb, self.white), requirements=["C", "W", "E"])
        return self.predictor.predict(ready.copy() if copy and ready is rgb else ready)

    def save(self, path: str | PathLike[str]) -> None:
        meta = class_meta(self.legend, self.white)
        write_artifact(Path(path), "model", self.fingerprint, self.config, self.arrays, meta)


def load(path: str | PathLike[str]) -> Model:
    """Read and check a model file. The data that it was trained on need not exist."""
    return from_artifact(read_artifact(Path(path), "model"), Path(path))


def class_meta(legend: Legend, white: int | None) -> dict[str, Any]:
    """What a model file holds beside its config and arrays."""
    return {"legend": asdict(legend), "white": white}


def stored_config(header: Header, path: Path) -> Config:
    try:
        return config_from_dict(migrate(header.settings, header.format))
    except InputError as error:
        raise UnreadableArtifact(
            f"{path} holds a config that this release does not know ({error})", "upgrade ilcseg"
        ) from error


def from_artifact(artifact: Artifact, path: Path) -> Model:
    try:
        legend = _legend(**artifact.meta["legend"])
        model = Model(
            stored_config(artifact, path), legend, artifact.meta["white"], artifact.arrays
        )
    except (ValueError, LookupError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnreadableArtifact(
            f"{path} is not a sound model: {reason}", "train it again"
        ) from error
    model._checksums = artifact.checksums
    return model


def _legend(names: list[str], values: list[int], colours: list[list[int]]) -> Legend:
    if not len(names) == len(values) == len(colours):
        raise ValueError("its classes, values and colours differ in number")
    return Legend(tuple(names), tuple(values), tuple((r, g, b) for r, g, b in colours))


def _check_image(rgb: object, max_pixels: int) -> None:
    if not isinstance(rgb, np.ndarray):
        raise InputError(
            f"segment takes a numpy array, not {type(rgb).__name__}; "
            "read files with ilcseg.read_image"
        )
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise InputError(
            f"segment takes the shape (height, width, 3), not {rgb.shape}; "
            "convert the image to RGB, as ilcseg.read_image does"
        )
    if rgb.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"segment takes uint8 or uint16, not {rgb.dtype}; scale to 0-255 and convert to uint8"
        )
    height, width = rgb.shape[:2]
    if height * width > max_pixels:
        raise InputError(
            f"{width}×{height} is over this model's limit of {max_pixels / 1e6:g} megapixels; "
            "reduce the image"
        )
